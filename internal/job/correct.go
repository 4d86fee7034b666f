package job

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"reflect"
	"slices"

	"pawl/internal/config"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/text"
)

// failedInSetup reports whether a run has ended in an error that its settings may have caused.
func failedInSetup(r run.Run) bool {
	return (r.Ending == run.ErrorSetup || r.Ending == run.ErrorSandbox) && !r.Undelivered
}

// correctSetup reads again how a run's commands are set up, because the run would otherwise fail in the same way.
// It returns the notes that tell the user what has changed.
//
// The base and the gates are read again only if nothing rests on them yet. Once it does, other gates would be a way
// around the ones that the work was started under.
func (b Builder) correctSetup(ctx context.Context, record runlog.Record, spec *run.Spec) ([]run.EventData, error) {
	stored := *spec
	spec.Notes = slices.Clip(spec.Notes)
	declared, err := b.declarationOf(stored)
	if err != nil {
		return nil, err
	}
	if declared != nil {
		if err := b.correctServices(spec, declared.loop); err != nil {
			return nil, err
		}
	}
	if baseIsUnused(record) && declared != nil {
		err = b.correctBaseAndGates(ctx, spec, *declared)
	} else {
		err = b.correctSetupCommand(ctx, spec)
	}
	var notes []run.EventData
	for _, note := range slices.Concat(describeCorrections(stored, *spec), spec.Notes[len(stored.Notes):]) {
		if !slices.Contains(record.Notes, note) {
			notes = append(notes, run.Noted{Text: note})
		}
	}
	return notes, err
}

// baseIsUnused reports whether a run has no result that depends on its base or its gates. The scan of a loop or a
// follow-up has one: the findings are about the base, and the level was earned with the gates.
func baseIsUnused(record runlog.Record) bool {
	return !slices.ContainsFunc(record.Events, func(event run.Event) bool {
		switch event.Data.(type) {
		case run.Prepared:
			return true
		case run.Scanned:
			return record.Kind == run.KindLoop || record.Parent != ""
		default:
			return false
		}
	})
}

// declaration is what a loop's file, or a goal's file and flags, say about a run.
type declaration struct {
	loop config.Loop
	// addedGates are run as well as the loop's gates.
	addedGates []run.Gate
}

// declarationOf returns a run's declaration as it is now, or nil if that cannot be found.
func (b Builder) declarationOf(spec run.Spec) (*declaration, error) {
	switch origin := spec.Origin; {
	case spec.Kind == run.KindLoop:
		loop, err := config.LoadLoop(b.project.Root, spec.Loop)
		if err != nil && loop.File == "" {
			return nil, nil // The working tree may be on a branch that lacks the file.
		}
		return &declaration{loop: loop}, err
	case spec.Kind != run.KindGoal:
		return &declaration{}, nil
	case origin == nil:
		return nil, nil
	case origin.File == "":
		return &declaration{loop: config.Loop{Gates: origin.Gates}, addedGates: origin.MoreGates}, nil
	default:
		if _, err := os.Stat(origin.File); errors.Is(err, fs.ErrNotExist) {
			return nil, nil
		}
		loop, err := config.LoadGoal(origin.File, origin.File)
		added := slices.Concat(loop.Gates, origin.MoreGates)
		loop.Gates = origin.Gates
		return &declaration{loop: loop, addedGates: added}, err
	}
}

// correctServices sets the network, the sidecars and the MCP servers. It adds no server that the run did not have.
func (b Builder) correctServices(spec *run.Spec, loop config.Loop) error {
	b.setNetworkAndSidecars(spec, loop)
	if spec.Kind == run.KindAsk || spec.Kind == run.KindInterview {
		spec.Sidecars = b.project.Config.Sidecars
	}
	if err := b.completeServers(&loop); err != nil {
		return err
	}
	earlier := spec.MCP
	spec.MCP = slices.DeleteFunc(loop.MCP, func(server run.MCPServer) bool {
		return !slices.ContainsFunc(earlier, func(s run.MCPServer) bool { return s.Name == server.Name })
	})
	if len(spec.MCP) == 0 {
		spec.MCP = nil
	}
	return nil
}

// correctBaseAndGates starts the run from where a new one would, because the fix may be in a file such as a manifest.
func (b Builder) correctBaseAndGates(ctx context.Context, spec *run.Spec, declared declaration) error {
	if err := b.chooseBase(ctx, spec); err != nil {
		return err
	}
	if spec.Kind == run.KindGoal && spec.OpensPullRequest {
		if err := b.setPRTarget(ctx, spec); err != nil {
			return err
		}
	}
	if err := b.checkConfigIsCheckedOut(ctx, *spec); err != nil {
		return err
	}
	// The new base may have come with rules of its own, and none of the old ones is dropped.
	spec.Protect = withMissing(spec.Protect, b.project.Config.Protect)
	spec.Tests = withMissing(spec.Tests, b.project.Config.Tests)
	return b.chooseGates(ctx, spec, declared.loop.Gates, declared.addedGates)
}

func withMissing(list, more []string) []string {
	isListed := func(item string) bool { return slices.Contains(list, item) }
	return slices.Concat(list, slices.DeleteFunc(slices.Clone(more), isListed))
}

// correctSetupCommand sets the setup for the gates that the run has. It never detects one in an agent's files.
func (b Builder) correctSetupCommand(ctx context.Context, spec *run.Spec) error {
	if spec.Kind == run.KindAsk {
		b.chooseQuestionSetup(ctx, spec)
		return nil
	}
	if spec.Kind != run.KindInterview && !RunsGates(spec.Pattern, spec.Level) {
		return nil
	}
	commands, err := b.project.Commands(ctx, cmp.Or(spec.Base.UserCommit, spec.Base.Commit), spec.Gates)
	if err != nil {
		return err
	}
	spec.Setup = commands.SetupWith(spec.Gates)
	return nil
}

// describeCorrections returns a note that names the settings which have changed, or nil.
func describeCorrections(before, after run.Spec) []string {
	var changed []string
	add := func(name string, same bool) {
		if !same {
			changed = append(changed, name)
		}
	}
	add("setup", before.Setup == after.Setup)
	add("gates", slices.Equal(before.Gates, after.Gates))
	add("sidecars", equalLists(before.Sidecars, after.Sidecars))
	add("network", before.OpenNetwork == after.OpenNetwork && slices.Equal(before.Hosts, after.Hosts))
	add("mcp", equalLists(before.MCP, after.MCP))
	if changed == nil {
		return nil
	}
	return []string{"the run continues with the settings that you have changed: " + text.List(changed)}
}

// equalLists compares a stored list with a new one. Storing turns an empty list into nil.
func equalLists[T any](a, b []T) bool { return len(a)+len(b) == 0 || reflect.DeepEqual(a, b) }
