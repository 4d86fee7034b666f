package agent

import "pawl/internal/run"

// These are the messages that the agent loop adds to a conversation.
// Later steps depend on a message's purpose, never on its text.
var (
	handoverRequest = run.PromptAdded{
		Purpose: run.PurposeHandover,
		Text: "This round is over, and a fresh context will take the task from here. Call no tool. " +
			"Write its handover note under these headings: Done, Learned, Next.",
	}
	handoverReminder = run.PromptAdded{
		Purpose: run.PurposeHandover,
		Text: "No more tools run in this round. " +
			"Reply with only the handover note, or the next context starts without one.",
	}
	requiredToolNotice = run.PromptAdded{
		Purpose: run.PurposeRequiredTool,
		Text:    "Nobody reads a reply that has only text. Continue by calling your tools, as your instructions say.",
	}
	noProgressNotice = run.PromptAdded{
		Purpose: run.PurposeNoProgress,
		Text: "Your last steps brought nothing new. Try another way, or report why the task cannot be done. " +
			"If this continues, the run is stopped.",
	}
	cutOffNotice = run.PromptAdded{
		Text: "Your reply was cut off or its tool call was incomplete, so nothing in it was run. " +
			"Send less at a time: write a large file in parts.",
	}
	callInTextNotice = run.PromptAdded{
		Text: "Your reply has a tool call as text, so nothing was run. " +
			"Make a real tool call, or give your report in sentences if the task is finished.",
	}
	resumeNotice = run.PromptAdded{
		Text: "The run was stopped and has been resumed. " +
			"The files are as they were after your last step, but ignored and temporary files are gone.",
	}
	// reportAgainNotice follows a checkpoint's notice that the model did not have when it wrote its report.
	reportAgainNotice = run.PromptAdded{
		Text: "Act on that if you need to. " +
			"Then end your turn with your whole report, which replaces the one that you just gave.",
	}
	emptyReplyNotice = run.PromptAdded{
		Text: "Your reply was empty. Continue with the task, or give your report if it is finished.",
	}
)

// These texts are added to a conversation when other events are applied.
const (
	userMessagePrefix = "The user has looked at this run and says:\n"
	userFixedFiles    = "The user has changed the files since your last step."
	guidesPrefix      = "These guides of the repository apply where you are working:\n"
	lateNoticePrefix  = "About an earlier step: "
)
