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

// LostError means that a ledger has lost data, so its record of spend cannot be trusted.
type LostError struct {
	// Ledger is the ledger's path, or a description of its server.
	Ledger string
	// Witness is the path of the witness file that revealed the loss. The user accepts the loss by removing that file.
	Witness string
	// problem completes a sentence whose subject is the ledger.
	problem string
}

func (e *LostError) Error() string {
	return fmt.Sprintf("the ledger %s %s, so Pawl cannot tell how much of each cap is spent. "+
		"Restore the ledger, or remove %s to continue without the lost history and spend",
		e.Ledger, e.problem, e.Witness)
}

// SetWitness specifies the ledger's witness file on this machine, and returns a [*LostError] if that file shows that
// the ledger has lost data. Every later reservation repeats the check. name is what errors call the ledger.
//
// A ledger that is deleted or restored from an old backup would silently reset the spend caps. The witness file is a
// small file outside the ledger that detects this. Its existence shows that the ledger has existed, and it contains
// the ID of the last charge that this machine made. Charges are never deleted, so a ledger without that charge has been
// emptied, replaced or rolled back.
func (l *Ledger) SetWitness(ctx context.Context, file, name string) error {
	l.witness = witness{file: file, ledgerName: name}
	if !l.witness.exists() {
		l.witness.record("")
	}
	return l.witness.check(ctx, l.db.pool)
}

// witness reads and writes a witness file. See [Ledger.SetWitness]. The zero witness checks nothing.
//
// The file is written after the commit and is not flushed, so it can be behind the ledger but never ahead of it.
type witness struct {
	file string
	// ledgerName is what errors call the ledger.
	ledgerName string
}

func (w witness) exists() bool {
	_, err := os.Stat(w.file)
	return err == nil
}

// record writes the ID of a committed charge. It ignores errors, because they only leave the file behind the ledger.
func (w witness) record(charge string) {
	file, err := os.OpenFile(w.file, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	_, _ = file.WriteString(witnessLine(charge))
	_ = file.Close()
}

// witnessLine returns the content of a witness file: a checksum and the ID of a charge. The line has a fixed length,
// so that it overwrites the previous line in place, which works even on a full disk.
func witnessLine(charge string) string {
	return fmt.Sprintf("%08x %-32s\n", crc32.ChecksumIEEE([]byte(charge)), charge)
}

// check returns a [*LostError] if the ledger does not have the charge that the file records.
func (w witness) check(ctx context.Context, q querier) error {
	data, err := os.ReadFile(w.file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, charge, _ := strings.Cut(strings.TrimSpace(string(data)), " ")
	if charge == "" || string(data) != witnessLine(charge) {
		return nil // There is no charge yet, or a power cut or a concurrent write has left the line incomplete.
	}
	const query = `SELECT EXISTS (SELECT 1 FROM charges WHERE id = $1) AND EXISTS (SELECT 1 FROM spend)`
	var found bool
	if err := q.QueryRowContext(ctx, query, charge).Scan(&found); err != nil {
		return err
	}
	if !found {
		return w.lostError("is missing the last model call that this machine recorded in it")
	}
	return nil
}

func (w witness) lostError(problem string) error {
	return &LostError{Ledger: w.ledgerName, Witness: w.file, problem: problem}
}

// damagedError describes a corrupt ledger, and how to continue without it.
func (w witness) damagedError(cause error) error {
	return fmt.Errorf("the ledger %s is damaged: %w. Restore the ledger, "+
		"or move it away and remove %s to continue without its history and spend", w.ledgerName, cause, w.file)
}
