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
		"JSON": serveJSON(nil, func(*http.Request) (string, error) { return value, nil }),
	} {
		answer := httptest.NewRecorder()
		redacting(secret.Known{value}, handler).ServeHTTP(answer, httptest.NewRequest(http.MethodGet, "/", nil))
		got := answer.Body.String()
		if strings.Contains(got, "hunter2") || !strings.Contains(got, secret.Mark) || name == "JSON" && !json.Valid([]byte(got)) {
			t.Errorf("the %s is %s", name, got)
		}
	}
}
