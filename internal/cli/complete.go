package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/text"
)

// descriptionWidth leaves room for a completion beside its description, on one line of a terminal.
const descriptionWidth = 64

// completeFlag sets the function that completes a flag's value.
func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	// This fails only if the name is misspelled, which the tests would detect.
	_ = cmd.RegisterFlagCompletionFunc(name, complete)
}

// firstArg applies complete to a command's first argument, and offers nothing for later arguments.
func firstArg(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return matching(nil, prefix)
		}
		return complete(cmd, args, prefix)
	}
}

// matching returns the candidates that start with prefix, and tells the shell to keep their order.
func matching(candidates []cobra.Completion, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	candidates = slices.DeleteFunc(candidates, func(c cobra.Completion) bool { return !strings.HasPrefix(c, prefix) })
	return candidates, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// withDescription adds a description to a candidate. The description is reduced to one plain line, because the shell
// would read a tab or a line break as the start of another candidate.
func withDescription(candidate, about string) cobra.Completion {
	return cobra.CompletionWithDesc(candidate, text.FirstLine(about, descriptionWidth))
}

// completeWords completes from a fixed list, which is built only when the shell asks for it.
func completeWords[T ~string](list func() []T) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		var candidates []cobra.Completion
		for _, word := range list() {
			candidates = append(candidates, string(word))
		}
		return matching(candidates, prefix)
	}
}

func completeDirectories(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func completeCommands(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	var names []cobra.Completion
	for _, c := range cmd.Root().Commands() {
		if c.IsAvailableCommand() {
			names = append(names, cobra.CompletionWithDesc(c.Name(), c.Short))
		}
	}
	return matching(names, prefix)
}

// completePatterns offers the patterns that are not yet among the arguments.
func completePatterns(cmd *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	patterns, directive := completeWords(config.Patterns)(cmd, args, prefix)
	return slices.DeleteFunc(patterns, func(p cobra.Completion) bool { return slices.Contains(args, p) }), directive
}

// completeFromSession completes from a list that needs a session. If the session cannot be opened it offers nothing,
// because a shell has nowhere to show an error.
func completeFromSession(
	env *environment, list func(ctx context.Context, session *home.Session, prefix string) []cobra.Completion,
) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		session, err := home.NewSession(env.dir, env.environ, nil)
		if err != nil {
			return matching(nil, prefix)
		}
		defer session.Close()
		return matching(list(cmd.Context(), session, prefix), prefix)
	}
}

// completeNames completes from names in the user's configuration.
func completeNames(env *environment, names func(*home.Session) []string) cobra.CompletionFunc {
	return completeFromSession(env, func(_ context.Context, session *home.Session, _ string) []cobra.Completion {
		return names(session)
	})
}

func completeLoops(env *environment) cobra.CompletionFunc {
	return completeFromSession(env, func(ctx context.Context, session *home.Session, _ string) []cobra.Completion {
		var candidates []cobra.Completion
		for _, loop := range query.CandidateLoops(ctx, session) {
			purpose := cmp.Or(text.FirstLine(loop.Prompt, descriptionWidth), string(loop.Pattern))
			candidates = append(candidates, withDescription(loop.Name, string(loop.Level)+" "+purpose))
		}
		return candidates
	})
}

// completeRuns offers the IDs of the runs that filter accepts.
func completeRuns(env *environment, filter query.RunFilter) cobra.CompletionFunc {
	return completeFromSession(env, func(ctx context.Context, session *home.Session, prefix string) []cobra.Completion {
		var candidates []cobra.Completion
		for _, r := range query.CandidateRuns(ctx, session, prefix, filter) {
			about := r.Ending.String() + ": " + cmp.Or(r.Loop, r.Title)
			candidates = append(candidates, withDescription(string(r.ID), about))
		}
		return candidates
	})
}
