package cli

import (
	"fmt"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"

	"pawl/internal/run"
	"pawl/internal/text"
	"pawl/internal/tool"
)

// progress shows a run as it happens: a line for each event that matters and,
// in a terminal, a live line below them.
type progress struct {
	narrator
	started time.Time
	done    chan struct{}

	mu    sync.Mutex
	state run.Run
	stage run.Stage
	// doing is what the stage is busy with, and step the step that that belongs to.
	doing string
	step  int
}

func startProgress(s *screen) *progress {
	p := &progress{narrator: narrator{screen: s}, started: time.Now(), done: make(chan struct{})}
	if s.terminal {
		go p.animate()
	}
	return p
}

func (p *progress) animate() {
	for tick := time.Tick(120 * time.Millisecond); ; {
		select {
		case <-p.done:
			return
		case <-tick:
			p.redraw(func() {})
		}
	}
}

func (p *progress) stop() {
	close(p.done)
	p.redraw(func() { p.stage = "" })
}

func (p *progress) watch(r run.Run, event run.Event) {
	p.redraw(func() {
		p.state = r
		switch f := event.Data.(type) {
		case run.StageStarted:
			p.stage, p.doing, p.step = f.Stage, "", 0
		case run.SetupStarted:
			p.doing = "setup"
		case run.RoundStarted, run.PromptAdded, run.StepFinished:
			p.doing, p.step = "waiting for the model", r.Steps+1
		case run.Replied:
			p.doing = tool.Summary(f.Calls)
		}
		p.tell(r, event)
	})
}

// redraw takes the live line away, lets update write above it, and puts it back.
func (p *progress) redraw(update func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.terminal && p.stage != "" {
		fmt.Fprint(p.w, "\r"+ansi.EraseEntireLine)
	}
	if update(); !p.terminal || p.stage == "" {
		return
	}
	elapsed, frames := time.Since(p.started), []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	status := fmt.Sprintf("%c %s", frames[int(elapsed/(120*time.Millisecond))%len(frames)], p.stage)
	if p.step > 0 {
		status += fmt.Sprint(" · step ", p.step)
	}
	status += fmt.Sprintf(" · %s · %s", ofCap(p.state), elapsed.Truncate(time.Second))
	if p.doing != "" {
		status += " · " + p.doing
	}
	fmt.Fprint(p.w, p.paint(faint, text.FirstLine(status, p.width()-1)))
}
