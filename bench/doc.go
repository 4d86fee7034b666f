// Package bench measures the built program from outside, against a scripted model on loopback that answers instantly.
// It compares Pawl with other agents, and shows how Pawl scales with large repositories and long runs. The sandbox,
// the meter, the ledger and checkpoints are always on.
//
// The package has only benchmarks. `make bench-peers` runs them.
package bench
