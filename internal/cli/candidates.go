package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/query"
	"pawl/internal/text"
)

// descriptionWidth leaves room for the candidate on a line of a terminal.
const descriptionWidth = 64

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	_ = cmd.RegisterFlagCompletionFunc(name, complete) // It fails only for a misspelt name, which the tests show.
}

// first completes a command's first argument, and no other.
func first(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return offer(nil, typed)
		}
		return complete(cmd, args, typed)
	}
}

// offer keeps the candidates that start with what is typed, in their order.
func offer(candidates []cobra.Completion, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return slices.DeleteFunc(candidates, func(c cobra.Completion) bool { return !strings.HasPrefix(c, typed) }),
		cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

func words[T ~string](list func() []T) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		var candidates []cobra.Completion
		for _, word := range list() {
			candidates = append(candidates, string(word))
		}
		return offer(candidates, typed)
	}
}

func files(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

func folders(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func furtherPatterns(cmd *cobra.Command, given []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	patterns, directive := words(config.Patterns)(cmd, given, typed)
	return slices.DeleteFunc(patterns, func(p cobra.Completion) bool { return slices.Contains(given, p) }), directive
}

// known completes from what a session can read. A shell has no place for an error, so that leaves nothing to offer.
func (in *invocation) known(list func(*home.Session) []cobra.Completion) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		session, err := home.NewSession(in.dir, in.environ, nil)
		if err != nil {
			return offer(nil, typed)
		}
		defer session.Close()
		return offer(list(session), typed)
	}
}

func (in *invocation) loops(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return in.known(func(session *home.Session) (candidates []cobra.Completion) {
		for _, loop := range query.CandidateLoops(cmd.Context(), session) {
			candidates = append(candidates, described(loop.Name, string(loop.Level)+" "+cmp.Or(text.FirstLine(loop.Prompt, descriptionWidth), string(loop.Pattern))))
		}
		return candidates
	})(cmd, args, typed)
}

func (in *invocation) runs(fits query.RunFilter) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return in.known(func(session *home.Session) (candidates []cobra.Completion) {
			for _, r := range query.CandidateRuns(cmd.Context(), session, typed, fits) {
				candidates = append(candidates, described(string(r.ID), r.Ending.String()+": "+cmp.Or(r.Loop, r.Title)))
			}
			return candidates
		})(cmd, args, typed)
	}
}

// described makes a description one plain line, since a tab or a line break in it would pass for a further candidate.
func described(candidate, description string) cobra.Completion {
	return cobra.CompletionWithDesc(candidate, text.FirstLine(description, descriptionWidth))
}
