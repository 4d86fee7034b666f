package ledger

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// Format is the number of the last migration.
func Format() int {
	files, _ := migrations.ReadDir("migrations") // They are embedded, and numbered from 1 without a gap.
	return len(files)
}

func newMigrator(db *sql.DB, dialect goose.Dialect) (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(dialect, db, files, goose.WithDisableGlobalRegistry(true))
}

// CreateSchema makes the tables of an empty ledger of the given format.
func CreateSchema(ctx context.Context, db *sql.DB, dialect goose.Dialect, format int64) error {
	migrator, err := newMigrator(db, dialect)
	if err == nil {
		_, err = migrator.UpTo(ctx, format)
	}
	return err
}

// migrate brings db to the newest format, after backing it up. It reports whether db was empty.
func migrate(ctx context.Context, db *sql.DB, engine Engine) (created bool, err error) {
	migrator, err := newMigrator(db, engine.Name)
	if err != nil {
		return false, err
	}
	found, known, err := migrator.GetVersions(ctx)
	switch {
	case err != nil || found == known:
		return false, err
	case found > known:
		return false, fmt.Errorf("it has format %d, and this Pawl reads up to format %d: upgrade Pawl", found, known)
	case found > 0:
		if err := engine.BackUp(ctx, found); err != nil {
			return false, fmt.Errorf("it stays at format %d, because a backup must come before the upgrade: %w", found, err)
		}
	}
	_, err = migrator.Up(ctx)
	return found == 0, err
}
