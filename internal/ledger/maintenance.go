package ledger

// Maintenance has the operations on the database as a unit: pruning, shrinking, copying and checking it.
type Maintenance struct {
	db *database
	// witness provides the names that error messages use for the ledger and its witness file.
	witness witness
}

// Maintenance returns the ledger's maintenance operations.
func (l *Ledger) Maintenance() Maintenance { return Maintenance{db: l.db, witness: l.witness} }

// Tables returns the names of the ledger's tables. Each table comes after the tables that it refers to.
func Tables() []string {
	return []string{
		"runs", "events", "charges", "packs", "spend", "green_bases",
		"pauses", "proposals", "memos", "audits", "slots", "notices",
	}
}
