package app

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/urfave/cli/v2"

	"msnsweep/internal/campaign"
)

const defaultInterval, shortestInterval = 2 * time.Second, 100 * time.Millisecond

// A follower shows one status after another. last says that no other will come.
type follower func(s *campaign.Status, last bool) error

// watch follows a folder until nothing in it is running or will start by itself, or until Ctrl-C.
// It returns the last status.
func watch(c *cli.Context, monitor *campaign.Monitor) (*campaign.Status, error) {
	interval := c.Duration("interval")
	if interval < shortestInterval {
		return nil, refuse("--interval is %v, want %v or more", interval, shortestInterval)
	}
	ctx, stop := signal.NotifyContext(c.Context, os.Interrupt)
	defer stop()
	show := appendChanges(c.App.Writer)
	if c.Bool("json") {
		show = appendJSON(c.App.Writer)
	} else if width, _ := terminalSize(c.App.Writer); width > 0 {
		show = redraw(c.App.Writer)
	}
	for {
		start := time.Now()
		status, err := monitor.Status(ctx)
		if ctx.Err() != nil {
			return nil, errUnfinished // Slurm's answer may have been cut short
		} else if err != nil {
			return nil, err
		}
		if status.Running+status.Pending == status.Stuck {
			return status, show(status, true)
		}
		if err := show(status, false); err != nil {
			return nil, err
		}
		// A large folder, or a file system that is struggling, gets longer pauses.
		select {
		case <-time.After(max(interval, min(10*time.Since(start), time.Minute))):
		case <-ctx.Done():
			return status, nil
		}
	}
}

// redraw keeps one view up to date on a terminal, and leaves the whole status in its place at the end.
func redraw(out io.Writer) follower {
	drawn := 0
	return func(s *campaign.Status, last bool) error {
		erase := ""
		if drawn > 0 {
			erase = fmt.Sprintf("\r\x1b[%dA\x1b[J", drawn)
		}
		view := statusText(s)
		if !last {
			view = fittedView(s, out)
		}
		drawn = strings.Count(view, "\n")
		_, err := io.WriteString(out, erase+view)
		return err
	}
}

// fittedView neither wraps nor scrolls, since the cursor could not then find its first line again.
func fittedView(s *campaign.Status, terminal io.Writer) string {
	width, height := terminalSize(terminal)
	view := statusText(s)
	if strings.Count(view, "\n") >= height {
		const otherLines = 5
		var brief bytes.Buffer
		writeActive(&brief, s.Active, max(height-otherLines, 0))
		view = brief.String() + totals(s) + "\n"
	}
	lines := strings.Split(view, "\n")
	for i, line := range lines {
		lines[i] = text.Trim(line, width-1)
	}
	return strings.Join(lines, "\n")
}

// appendChanges writes the whole status first and last, and between them a line for each change.
func appendChanges(out io.Writer) follower {
	var before *campaign.Status
	return func(s *campaign.Status, last bool) error {
		var news bytes.Buffer
		switch {
		case before == nil:
			news.WriteString(statusText(s))
		case last:
			news.WriteString("\n" + statusText(s))
		default:
			writeChanges(&news, before, s)
		}
		before = s
		_, err := news.WriteTo(out)
		return err
	}
}

func writeChanges(w io.Writer, before, s *campaign.Status) {
	stamp := time.Now().Format(time.TimeOnly)
	firstOf(w, movedRuns(before, s), mostActive, func(run campaign.RunProgress) {
		fmt.Fprintln(w, stamp, describeRun(run))
	})
	fresh := slices.DeleteFunc(slices.Clone(s.Failures), func(f campaign.Failure) bool {
		return slices.ContainsFunc(before.Failures, func(old campaign.Failure) bool { return old.Time.Equal(f.Time) })
	})
	if len(fresh) > 0 {
		fmt.Fprintln(w, stamp, "Failures:")
		firstOf(w, fresh, 10, func(f campaign.Failure) { writeFailure(w, f) })
	}
	if s.Counts != before.Counts {
		fmt.Fprintln(w, stamp, totals(s))
	}
}

// movedRuns are those in flight that have begun or got further.
func movedRuns(before, s *campaign.Status) []campaign.RunProgress {
	known := map[campaign.Place]bool{}
	for _, run := range before.Active {
		known[run.Place()] = true
	}
	return slices.DeleteFunc(slices.Clone(s.Active), func(run campaign.RunProgress) bool { return known[run.Place()] })
}

// appendJSON writes the status on one line, whenever it has changed.
func appendJSON(out io.Writer) follower {
	var before *campaign.Status
	return func(s *campaign.Status, last bool) error {
		isNew := before == nil || last || s.Counts != before.Counts || len(movedRuns(before, s)) > 0
		before = s
		if !isNew {
			return nil
		}
		return json.NewEncoder(out).Encode(s)
	}
}
