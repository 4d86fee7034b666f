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

// Format returns the version of the schema that this program writes, which is the number of the last migration.
func Format() int {
	files, _ := migrations.ReadDir("migrations") // The files are embedded, and numbered from 1 without a gap.
	return len(files)
}

func newMigrator(db *sql.DB, dialect goose.Dialect) (*goose.Provider, error) {
	files, err := fs.Sub(migrations, "migrations")
	if err != nil {
		return nil, err
	}
	return goose.NewProvider(dialect, db, files, goose.WithDisableGlobalRegistry(true))
}

// CreateSchema creates the tables of an empty ledger of the given format.
func CreateSchema(ctx context.Context, db *sql.DB, dialect goose.Dialect, format int64) error {
	migrator, err := newMigrator(db, dialect)
	if err != nil {
		return err
	}
	_, err = migrator.UpTo(ctx, format)
	return err
}

// migrate backs db up and brings it to the newest format, unless it has that format. It reports whether db was empty.
func migrate(ctx context.Context, db *sql.DB, engine Engine) (created bool, err error) {
	migrator, err := newMigrator(db, engine.Name)
	if err != nil {
		return false, err
	}
	current, newest, err := migrator.GetVersions(ctx)
	if err != nil || current == newest {
		return false, err
	}
	if current > newest {
		return false, fmt.Errorf("it has format %d, and this Pawl reads up to format %d: upgrade Pawl", current, newest)
	}
	if current > 0 {
		if err := engine.BackUp(ctx, current); err != nil {
			return false, fmt.Errorf("it stays at format %d, because a backup must come before the upgrade: %w",
				current, err)
		}
	}
	_, err = migrator.Up(ctx)
	return current == 0, err
}
