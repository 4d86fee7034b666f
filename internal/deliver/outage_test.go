package deliver

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"pawl/internal/forge"
	"pawl/internal/git"
	"pawl/internal/testenv"
)

func TestAnOutageIsToldFromARefusal(t *testing.T) {
	t.Parallel()
	const down, dropped = 0, 1
	for status, want := range map[int]bool{
		down: true, dropped: true, 502: true, 503: true, 429: true, 401: false, 403: false, 404: false,
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if status == dropped {
				panic(http.ErrAbortHandler)
			}
			w.WriteHeader(status)
		}))
		defer server.Close()
		if status == down {
			server.Close()
		}
		dir := t.TempDir()
		testenv.Must(t, git.InitClone(t.Context(), dir, server.URL+"/a/b.git", testenv.Env()))
		repo, err := git.Open(t.Context(), dir, testenv.Env())
		testenv.Must(t, err)
		_, gitErr := repo.Fetch(t.Context(), "")
		response, apiErr := forge.NewClient().Post(server.URL, "text/plain", nil)
		if apiErr == nil {
			response.Body.Close()
		}
		for _, err := range []error{gitErr, apiErr} {
			if err == nil || IsOutage(WrapForgeError(err)) != want {
				t.Errorf("%d: want %t for %v", status, want, err)
			}
		}
	}
}
