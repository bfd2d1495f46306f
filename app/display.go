package app

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"msnsweep/internal/campaign"
	"msnsweep/internal/results/study"
	"msnsweep/internal/runner"
	"msnsweep/internal/words"
)

// A display shows news and progress: a bar on a terminal, and plain lines in a log.
type display struct {
	out io.Writer
	// width is the terminal's, or 0 in a log.
	width int
	// stamped puts the time before each line.
	stamped bool

	bar     *progressbar.ProgressBar
	status  runner.Status
	started time.Time
	// nextLine is how long after the start the next plain line is due.
	nextLine time.Duration
}

func newDisplay(out io.Writer) *display {
	d := &display{out: out, started: time.Now(), nextLine: 5 * time.Second}
	d.width, _ = terminalSize(out)
	return d
}

// terminalSize is 0 by 0 for what is no terminal, or cannot move its cursor.
func terminalSize(out io.Writer) (width, height int) {
	file, ok := out.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, 0
	}
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0, 0
	}
	return max(width, 40), cmp.Or(height, 24)
}

func (d *display) reporter() campaign.Reporter {
	return campaign.Reporter{Log: d.log, Progress: d.progress, Version: Version()}
}

func (d *display) log(line string) {
	if d.bar != nil {
		_ = d.bar.Clear()
	}
	if d.stamped {
		line = time.Now().Format(time.DateTime) + " " + line
	}
	fmt.Fprintln(d.out, line)
}

func (d *display) progress(status runner.Status) {
	d.status = status
	if d.width > 0 {
		d.drawBar()
		return
	}
	if elapsed := time.Since(d.started); elapsed >= d.nextLine && status.Finished+status.Failed < status.Total {
		// Often at first, then rarely enough for a job of days.
		d.nextLine = elapsed + min(max(elapsed/4, 10*time.Second), 5*time.Minute)
		d.log(d.count())
		for _, activity := range status.Active[:min(len(status.Active), 8)] {
			d.log(fmt.Sprintf("  %v: %s", activity.Run, describeActivity(activity)))
		}
	}
}

func (d *display) drawBar() {
	if d.bar == nil {
		d.bar = progressbar.NewOptions(d.status.Total,
			progressbar.OptionSetWriter(d.out), progressbar.OptionShowCount(), progressbar.OptionSetWidth(10),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false),
			progressbar.OptionShowDescriptionAtLineEnd(), progressbar.OptionClearOnFinish())
	}
	text := words.Duration(time.Since(d.started).Seconds())
	// Long runs take turns in the one line that there is.
	if active := d.status.Active; len(active) > 0 {
		if a := active[int(time.Since(d.started)/(3*time.Second))%len(active)]; a.Seconds > 2 {
			text = fmt.Sprintf("%.12s: %s", study.Printable(a.Run.AlgorithmLabel()), describeActivity(a))
		}
	}
	d.bar.Describe(fmt.Sprintf("%.*s", max(0, d.width-23-2*len(fmt.Sprint(d.status.Total))), text))
	_ = d.bar.Set(d.status.Finished + d.status.Failed)
}

func describeActivity(a runner.Activity) string {
	measure := "best"
	if a.Run.Problem.Traits.Weights {
		measure = "loss"
	}
	return describeProgress(campaign.ProgressOf(a), measure)
}

// describeProgress puts first what a narrow terminal should keep.
func describeProgress(run campaign.RunProgress, measure string) string {
	value := "no value yet"
	if run.Best != nil {
		value = fmt.Sprintf("%s %.6g", measure, *run.Best)
	} else if run.Violation != nil {
		value = fmt.Sprintf("none feasible (least violation %.4g)", *run.Violation)
	}
	left := "time left unknown"
	if run.SecondsLeft != nil {
		left = "up to " + words.Duration(*run.SecondsLeft) + " left"
	}
	return fmt.Sprintf("step %d/%d, %s, %s, %d/%d evaluations", run.Step, run.MaxSteps, value, left,
		run.Evaluations, run.MaxEvaluations)
}

func (d *display) count() string {
	line := fmt.Sprintf("%d of %d runs finished in %s", d.status.Finished, d.status.Total,
		words.Duration(time.Since(d.started).Seconds()))
	if d.status.Failed > 0 {
		line += fmt.Sprintf(", %d failed", d.status.Failed)
	}
	return line
}

// end replaces the bar with the final count.
func (d *display) end() {
	if d.status.Total > 0 {
		d.log(d.count())
	}
	d.bar = nil
}
