package cli

import "github.com/spf13/cobra"

// aboutGroup is the title and the ID of the group that includes the help command.
const aboutGroup = "About Pawl:"

// newRootCommand returns the tree of all commands.
func newRootCommand(env *environment, term *terminal) *cobra.Command {
	var showVersion bool
	root := &cobra.Command{
		Use:   "pawl",
		Short: "Leave a coding agent alone with a repository",
		Long: `Pawl runs a coding agent on a private copy of a git repository, in a sandbox,
under a spend cap that cannot be exceeded. It runs the tests itself, and
delivers a branch only if they pass.`,
		Example: `  pawl run deps
  pawl ask "where is the session cookie set?"
  pawl goal "make the date parser accept ISO weeks" --budget 2
  pawl init && pawl run fixme`,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if showVersion {
				return runVersion(term, cmd.Name())
			}
			return cmd.Help()
		},
	}
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.SetHelpCommand(newHelpCommand())
	root.SetHelpFunc(printHelp)
	root.SetFlagErrorFunc(explainFlagError)

	// Cobra's built-in version flag would ignore --json.
	root.Flags().BoolVar(&showVersion, "version", false, "show the version")
	global := root.PersistentFlags()
	global.StringVarP(&env.dir, "directory", "C", ".", "work in `DIR`")
	global.BoolVar(&term.json, "json", false, "print one JSON value; progress goes to standard error")
	completeFlag(root, "directory", completeDirectories)

	addGroup(root, "Start a run:",
		newAskCommand(env, term),
		newGoalCommand(env, term),
		newGrillCommand(env, term),
		newRunCommand(env, term),
		newServeCommand(env, term),
	)
	addGroup(root, "Inspect:",
		newStatusCommand(env, term),
		newRunsCommand(env, term),
		newShowCommand(env, term),
		newListCommand(env, term),
	)
	addGroup(root, "Measure:",
		newProveCommand(env, term),
		newAuditCommand(env, term),
		newBenchCommand(env, term),
		newStatsCommand(env, term),
		newForecastCommand(env, term),
		newCalibrateCommand(env, term),
	)
	addGroup(root, "Step in:",
		newResumeCommand(env, term),
		newRewindCommand(env, term),
		newAnswerCommand(env, term),
		newApproveCommand(env, term),
		newRejectCommand(env, term),
		newFixCommand(env, term),
		newDismissCommand(env, term),
		newStopCommand(env, term),
		newTendCommand(env, term),
		newPauseCommand(env, term),
		newUnpauseCommand(env, term),
	)
	addGroup(root, "Set up and tidy:",
		newInitCommand(env, term),
		newCheckCommand(env, term),
		newSkillsCommand(env, term),
		newDoctorCommand(env, term),
		newGCCommand(env, term),
	)
	addGroup(root, aboutGroup,
		newVersionCommand(term),
		newSchemaCommand(term),
		newCompletionCommand(term),
	)
	if env.fleet != nil {
		env.fleet.Extend(root, Shell{env, term})
	}
	return root
}

// addGroup adds commands to root, under a title in the help.
func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}
