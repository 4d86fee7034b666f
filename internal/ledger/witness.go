package ledger

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"strings"
)

// LostError says that a ledger lacks what it once held, so its caps cannot be trusted.
type LostError struct {
	// Ledger is the ledger's path, or its server.
	Ledger string
	// Witness is the file that shows the loss. Removing it accepts the loss.
	Witness string
	// problem completes a sentence about the ledger.
	problem string
}

func (e *LostError) Error() string {
	return fmt.Sprintf("the ledger %s %s, so Pawl cannot tell how much of each cap is spent. "+
		"Restore the ledger, or remove %s to continue without the lost history and spend", e.Ledger, e.problem, e.Witness)
}

// A witness is a small file outside a ledger. Its existence shows that the ledger has existed, and it names the last
// charge that this machine made there. Charges are never deleted, so a ledger without that charge has been emptied,
// replaced or rolled back. The zero witness checks nothing.
//
// The file is written after the commit and is not flushed. It can lag behind the ledger, but never lead it.
type witness struct{ file, ledger string }

// Location returns the host, port and database of a ledger on a server. Unlike the server's address, it stays the same
// when a password or an option changes, so it can name the ledger's witness.
func (l *Ledger) Location() string { return l.engine.Location }

// SetWitness names the file that guards the ledger on this machine, and returns a [*LostError] if that file shows a
// loss. Every later reservation repeats the check. name is what the error calls the ledger.
func (l *Ledger) SetWitness(ctx context.Context, file, name string) error {
	l.witness = witness{file: file, ledger: name}
	if !l.witness.exists() {
		l.witness.record("")
	}
	return l.witness.check(ctx, l.db)
}

func (w witness) exists() bool {
	_, err := os.Stat(w.file)
	return err == nil
}

func (w witness) lost(problem string) error {
	return &LostError{Ledger: w.ledger, Witness: w.file, problem: problem}
}

// witnessLine has a fixed length, so that it replaces the last one in place, even on a full disk.
func witnessLine(charge string) string {
	return fmt.Sprintf("%08x %-32s\n", crc32.ChecksumIEEE([]byte(charge)), charge)
}

// record notes a charge that is committed. A failure only leaves the witness behind, so it does not fail the call.
func (w witness) record(charge string) {
	if file, err := os.OpenFile(w.file, os.O_WRONLY|os.O_CREATE, 0o600); err == nil {
		_, _ = file.WriteString(witnessLine(charge))
		_ = file.Close()
	}
}

func (w witness) check(ctx context.Context, q querier) error {
	data, err := os.ReadFile(w.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	_, charge, _ := strings.Cut(strings.TrimSpace(string(data)), " ")
	if charge == "" || string(data) != witnessLine(charge) {
		return nil // There is no charge yet, or a power cut or a concurrent write has torn the line.
	}
	var found bool
	const query = `SELECT EXISTS (SELECT 1 FROM charges WHERE id = $1) AND EXISTS (SELECT 1 FROM spend)`
	if err := q.QueryRowContext(ctx, query, charge).Scan(&found); err != nil || found {
		return err
	}
	return w.lost("lacks the last model call that this machine recorded in it")
}
