package project

import (
	"context"
	"fmt"
	"slices"

	"pawl/internal/run"
	"pawl/internal/toolchain"
	"pawl/internal/workspace"
)

// Commands returns the project's setup and gates. Those that are not declared are detected from a commit's files.
// If overrideGates is not nil, it replaces the repository's gates.
func (p *Project) Commands(
	ctx context.Context, commit run.Commit, overrideGates []run.Gate,
) (toolchain.Commands, error) {
	files, err := workspace.Files(ctx, p.Store(), commit)
	if err != nil {
		return toolchain.Commands{}, err
	}
	commands, err := toolchain.Detect(files, p.Machine().Installed)
	needsDetection := p.Config.Setup == nil || p.Config.Gates == nil && overrideGates == nil
	if err != nil && needsDetection {
		return commands, fmt.Errorf("setup and gates cannot be detected, so fix this or declare both: %w", err)
	}
	if p.Config.Setup != nil {
		commands = commands.WithSetup(*p.Config.Setup)
	}
	if p.Config.Gates != nil {
		// The setup also serves the gates that replace the declared ones.
		commands = commands.WithGates(slices.Concat(p.Config.Gates, overrideGates))
		commands.Gates = p.Config.Gates
	}
	if overrideGates != nil {
		commands.Gates = expandGateNames(overrideGates, commands.Gates)
		commands.Notes = nil
	}
	commands.Setup = commands.SetupWith(commands.Gates)
	return commands, nil
}

// expandGateNames replaces each gate whose command is just the name of a repository's gate with that gate.
func expandGateNames(gates, repoGates []run.Gate) []run.Gate {
	gates = slices.Clone(gates)
	for i, gate := range gates {
		if named := slices.IndexFunc(repoGates, func(g run.Gate) bool { return g.Name == gate.Run }); named >= 0 {
			gates[i] = repoGates[named]
		}
	}
	return gates
}
