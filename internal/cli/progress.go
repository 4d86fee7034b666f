package cli

import (
	"fmt"
	"sync"
	"time"

	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/tool"
)

// frameInterval is the time between two frames of the spinner.
const frameInterval = 120 * time.Millisecond

// withProgress calls work and shows the run's progress through n. It returns the run and the spec that the run was
// admitted with. The spec is empty if the run was not admitted during this call.
func withProgress(n *narrator, work runFunc) (run.Run, run.Spec, error) {
	p := &progress{out: n.out, narrator: n, started: time.Now(), done: make(chan struct{})}
	if p.out.isTTY {
		go p.animate()
	}
	defer p.stop()
	result, err := work(p.watch)
	return result, n.spec, err
}

// A progress shows a live run. It prints a line for each notable event and, in a terminal, a status line below them.
type progress struct {
	out     *stream
	started time.Time
	// done is closed to stop the animation.
	done chan struct{}

	// mu guards the fields below, and writes to out.
	mu       sync.Mutex
	narrator *narrator
	state    run.Run
	// stage is empty while there is no status line.
	stage run.Stage
	// activity is what the stage is doing.
	activity string
	// step is the number of the step that the activity belongs to, or 0.
	step int
}

func (p *progress) animate() {
	ticker := time.NewTicker(frameInterval)
	defer ticker.Stop()
	for {
		select {
		case <-p.done:
			return
		case <-ticker.C:
			p.redraw(func() {})
		}
	}
}

// stop ends the animation and removes the status line.
func (p *progress) stop() {
	close(p.done)
	p.redraw(func() { p.stage = "" })
}

// watch is the run's watcher.
func (p *progress) watch(r run.Run, event run.Event) {
	if r.Tier == run.TierTrial {
		return // Several trials run at once, and their benchmark reports each result.
	}
	p.redraw(func() {
		p.state = r
		switch data := event.Data.(type) {
		case run.StageStarted:
			p.stage = data.Stage
			p.activity = ""
			p.step = 0
		case run.Scanned:
			if r.Kind == run.KindBench {
				p.stage = run.StageWork
			}
		case run.SetupStarted:
			p.activity = "setup"
		case run.RoundStarted, run.PromptAdded, run.StepFinished:
			p.activity = "waiting for the model"
			p.step = r.Steps + 1
		case run.Replied:
			p.activity = tool.Summary(data.Calls)
		}
		p.narrator.narrate(r, event)
	})
}

// redraw erases the status line, calls update, which may print lines, and draws the status line again.
func (p *progress) redraw(update func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.out.isTTY && p.stage != "" {
		fmt.Fprint(p.out.w, eraseLine)
	}
	update()
	if p.out.isTTY && p.stage != "" {
		fmt.Fprint(p.out.w, p.out.paint(faint, text.FirstLine(p.status(), p.out.width()-1)))
	}
}

// status returns the status line. The caller must hold mu.
func (p *progress) status() string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	elapsed := time.Since(p.started)
	status := fmt.Sprintf("%c %s", frames[int(elapsed/frameInterval)%len(frames)], p.stage)
	if p.step > 0 {
		status += fmt.Sprint(" · step ", p.step)
	}
	status += fmt.Sprintf(" · %s · %s", spendAndCap(p.state), elapsed.Truncate(time.Second))
	if p.activity != "" {
		status += " · " + p.activity
	}
	return status
}
