// Package bench measures the built program from outside, against an instant scripted model on loopback: beside
// other agents, and as repositories and runs grow. Its sandbox, meter, ledger and checkpoints are on throughout.
// It has only benchmarks, which `make bench-peers` runs.
package bench
