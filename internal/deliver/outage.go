package deliver

import (
	"errors"
	"io"
	"net"
	"net/http"

	"pawl/internal/forge"
	"pawl/internal/git"
)

// IsOutage reports whether an error says that the forge or the git remote is unavailable, and not that it refuses the
// request. The same request may then succeed later.
func IsOutage(err error) bool {
	if refusal, ok := errors.AsType[*forge.StatusError](err); ok {
		return refusal.Status >= http.StatusInternalServerError || refusal.Status == http.StatusRequestTimeout ||
			!refusal.Until.IsZero()
	}
	_, onNetwork := errors.AsType[*net.OpError](err)
	return onNetwork || isTimeout(err) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		git.IsUnreachable(err)
}

func isTimeout(err error) bool {
	netErr, ok := errors.AsType[net.Error](err)
	return ok && netErr.Timeout()
}
