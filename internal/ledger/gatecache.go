package ledger

import (
	"context"
	"time"
)

// gateCacheTTL is how long a passing result is trusted. Results expire because the digest of a base cannot cover the
// toolchains on the machine, which do change.
const gateCacheTTL = 24 * time.Hour

// GateCache remembers the bases on which all gates passed, so that the next run need not run the gates there again.
// A base is identified by a digest of its tree and of everything else that the gates depend on.
type GateCache struct{ db *database }

// GateCache returns the ledger's cache of passing bases.
func (l *Ledger) GateCache() GateCache { return GateCache{l.db} }

// Passed reports whether the gates recently passed on a base.
func (c GateCache) Passed(ctx context.Context, digest string) (bool, error) {
	var passed bool
	err := c.db.pool.QueryRowContext(ctx,
		`SELECT COUNT(*) > 0 FROM green_bases WHERE digest = $1 AND at > $2 AND at <= $3`,
		digest, c.db.now().Add(-gateCacheTTL).UnixMilli(), c.db.horizon()).Scan(&passed)
	return passed, err
}

// MarkPassed records that the gates passed on a base.
func (c GateCache) MarkPassed(ctx context.Context, digest string) error {
	return c.db.exec(ctx,
		`INSERT INTO green_bases (digest, at) VALUES ($1, $2) ON CONFLICT (digest) DO UPDATE SET at = excluded.at`,
		digest, c.db.now().UnixMilli())
}
