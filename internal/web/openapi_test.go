package web

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"pawl/internal/bench/report"
	"pawl/internal/inbox"
	"pawl/internal/job"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/served"
	"pawl/internal/service"
	"pawl/internal/testenv"
)

func readDescription(t *testing.T) gjson.Result {
	t.Helper()
	description, err := describeAPI(nil)
	testenv.Must(t, err)
	return gjson.ParseBytes(description)
}

// follow returns the component that a reference names.
func follow(description, reference gjson.Result) gjson.Result {
	return description.Get(strings.ReplaceAll(strings.TrimPrefix(reference.Get(`\$ref`).Str, "#/"), "/", "."))
}

// validate checks a JSON value against a schema of the description.
func validate(description, schema gjson.Result, value string) error {
	whole := `{"allOf": [` + schema.Raw + `], "$defs": ` + description.Get("components.schemas").Raw + `}`
	var parsed jsonschema.Schema
	if err := json.Unmarshal([]byte(strings.ReplaceAll(whole, "#/components/schemas/", "#/$defs/")), &parsed); err != nil {
		return err
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		return err
	}
	return resolved.Validate(gjson.Parse(value).Value())
}

func TestTheDescriptionMatchesEveryRouteAndItsAnswers(t *testing.T) {
	description := readDescription(t)
	svc := newService(t)
	render := testRenderer(t)
	handler := routes(svc, render)
	placeholders := strings.NewReplacer("{id}", string(svc.Once()[0].ID), "{repo}", svc.Repos.All()[0].Name, "{loop}", "a")
	bodies := map[string]string{
		"Goal":     `{"repo": "{repo}", "text": "Do it.", "gates": ["true"], "budget_usd": 1, "branch": "main", "pr": false}`,
		"Answer":   `{"text": "Yes.", "budget_usd": 1, "wait": ""}`,
		"Continue": `{"budget_usd": 1, "wait": ""}`,
		"Rewind":   `{"step": 0, "text": "No.", "budget_usd": 1, "wait": ""}`,
		"RunLoop":  `{"force": true, "wait": ""}`,
		"Wait":     `{"wait": ""}`,
	}

	var described []string
	for path, methods := range description.Get("paths").ForEach {
		for method, operation := range methods.ForEach {
			pattern := strings.ToUpper(method.Str) + " " + path.Str
			described = append(described, pattern)
			var body string
			if reference := operation.Get("requestBody"); reference.Exists() {
				body = placeholders.Replace(bodies[strings.TrimPrefix(reference.Get(`\$ref`).Str, "#/components/requestBodies/")])
				schema := follow(description, reference).Get("content.application/json.schema")
				if err := validate(description, schema, body); err != nil {
					t.Errorf("%s: the request: %v", pattern, err)
				}
			}
			response := send(handler, placeholders.Replace(pattern), body, nil)
			answer := response.Body.String()
			declared := operation.Get("responses.200")
			if response.Code != 200 {
				// A skipped run can be neither continued nor stopped, and the loop has nothing to dismiss.
				declared = operation.Get("responses.default")
				if !strings.Contains(pattern, "POST /api/runs/") && !strings.HasSuffix(pattern, "/dismiss") ||
					strings.Contains(answer, "body must") {
					t.Errorf("%s: got %d: %s", pattern, response.Code, answer)
				}
			}
			mediaType, _, _ := strings.Cut(response.Header().Get("Content-Type"), ";")
			schema := follow(description, declared).Get("content." + mediaType + ".schema")
			if !schema.Exists() {
				t.Errorf("%s: the type %s is not described", pattern, mediaType)
			} else if err := validate(description, schema, answer); err != nil && mediaType == "application/json" {
				t.Errorf("%s: %v\n%.300s", pattern, err, answer)
			}
		}
	}
	slices.Sort(described)
	if served := slices.Sorted(maps.Keys(apiRoutes(svc, reader{}, render))); !slices.Equal(served, described) {
		t.Errorf("the routes are\n%q\nand the description has\n%q", served, described)
	}
}

func TestTheDescriptionHasExactlyTheFieldsOfEachType(t *testing.T) {
	schemas := readDescription(t).Get("components.schemas")
	for name, goType := range map[string]reflect.Type{
		"Run": reflect.TypeFor[struct {
			run.Run
			Wait     string `json:"wait"`
			Features string `json:"features"`
			Metered  string `json:"metered_usd"`
		}](),
		"Event":       reflect.TypeFor[run.Event](),
		"Need":        reflect.TypeFor[inbox.Need](),
		"Repo":        reflect.TypeFor[served.Repo](),
		"Overview":    reflect.TypeFor[query.Overview](),
		"Status":      reflect.TypeFor[query.Status](),
		"Loop":        reflect.TypeFor[query.ServedLoop](),
		"Readiness":   reflect.TypeFor[service.Readiness](),
		"Benchmark":   reflect.TypeFor[report.Report](),
		"Accepted":    reflect.TypeFor[job.Accepted](),
		"GoalRequest": reflect.TypeFor[job.Goal](),
	} {
		var fields []string
		for _, field := range reflect.VisibleFields(goType) {
			if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); tag != "" && tag != "-" {
				fields = append(fields, tag)
			}
		}
		slices.Sort(fields)
		if got := slices.Sorted(maps.Keys(schemas.Get(name + ".properties").Map())); !slices.Equal(got, fields) {
			t.Errorf("%s is described with\n%q\nand has\n%q", name, got, fields)
		}
	}
}
