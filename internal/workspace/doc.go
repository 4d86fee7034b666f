// Package workspace provides the place where commands run: a checkout of a commit, with its dependencies installed,
// inside a sandbox.
//
// Workspaces are kept between runs and reset in place. A run holds a [Lease] on three of them, so that nothing written
// in one can affect another: one for scans and work without setup, one for an agent with setup, and one for the gates.
//
// A [Workspace] combines these parts, each in a file of its own:
//
//   - worktree keeps the files of the checkout.
//   - homeDir keeps the home directory of commands.
//   - policy decides what each kind of command can read, write and reach.
//   - commandSandbox is the running sandbox of the agent's commands and the gates, with its proxy.
//   - sidecars starts the services that run beside those commands.
//   - installer runs setup when its inputs have changed, and records what it leaves.
//   - cleaner removes what an earlier run has left.
//   - cacheCopier gives an agent a copy of what the gates have built on the base.
package workspace
