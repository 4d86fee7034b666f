package web

import (
	"encoding/json"
	"html/template"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pawl/internal/secret"
)

func TestPagesAndJSONAreRedacted(t *testing.T) {
	const value = `hunter2+<0123>"`
	page := template.Must(template.New("layout.html").Parse("<p>{{.}}</p>"))
	for name, handler := range map[string]http.HandlerFunc{
		"page": func(w http.ResponseWriter, _ *http.Request) { writePage(w, page, http.StatusOK, value) },
		"JSON": serveJSON(func(*http.Request) (string, error) { return value, nil }),
	} {
		response := httptest.NewRecorder()
		redacting(secret.Known{value}, handler).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
		got := response.Body.String()
		if strings.Contains(got, "hunter2") || !strings.Contains(got, secret.Mark) {
			t.Errorf("the %s is not redacted: %s", name, got)
		}
		if name == "JSON" && !json.Valid([]byte(got)) {
			t.Errorf("the redacted JSON is invalid: %s", got)
		}
	}
}
