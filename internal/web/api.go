package web

import (
	"encoding/json"
	"net/http"

	"github.com/goccy/go-yaml"

	"pawl/internal/service"
)

// apiRoutes returns the handlers of the API by their patterns. openapi.yaml describes each of them.
func apiRoutes(svc *service.Service, read reader, render *renderer) map[string]http.Handler {
	routes := map[string]http.Handler{
		"GET /api/openapi.json":         serveJSON(describeAPI),
		"GET /api/overview":             serveJSON(read.overview),
		"GET /api/status":               serveJSON(read.status),
		"GET /api/runs":                 serveJSON(read.runs),
		"GET /api/runs/{id}":            serveJSON(read.recordAfter),
		"GET /api/runs/{id}/diff":       serveJSON(read.diff),
		"GET /api/runs/{id}/diff.patch": serveText(render, read.writePatch),
		"GET /api/loops":                serveJSON(read.loops),
		"GET /api/loops/{repo}/{loop}":  serveJSON(read.loop),
		"GET /api/readiness/{repo}":     serveJSON(read.readiness),
		"GET /api/bench/{repo}":         serveJSON(read.benchmark),
		"POST /api/goals":               serveGoal(svc.Goals),
	}
	// The pages and the API offer the same actions.
	for path, act := range actionsByPath(svc.Actions, svc.Audits) {
		routes["POST /api"+path] = serveJSONAction(act)
	}
	return routes
}

func describeAPI(*http.Request) (json.RawMessage, error) {
	description, err := files.ReadFile("openapi.yaml")
	if err != nil {
		return nil, err
	}
	return yaml.YAMLToJSON(description)
}
