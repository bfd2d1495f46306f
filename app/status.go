package app

import (
	"encoding/json"
	"io"

	"github.com/urfave/cli/v2"

	"msnsweep/internal/campaign"
)

func statusCommand() *cli.Command {
	return &cli.Command{
		Name: "status", Usage: "show what is done, what is running, what went wrong and what to do next",
		ArgsUsage: "DIR",
		Description: examples("The exit status is 0 only when no sweep has work left in the folder.",
			"msnsweep status out/paper", "for reading",
			"msnsweep status out/paper --watch", "until nothing is running or will start",
			"msnsweep status out/paper --json", "for scripts, with nothing left out"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "json", Usage: "print JSON"},
			&cli.BoolFlag{Name: "watch", Aliases: []string{"w"}, Usage: "go on until nothing is running or will start"},
			&cli.DurationFlag{Name: "interval", Usage: "`TIME` between two looks of --watch", Value: defaultInterval},
		},
		Action: showStatus,
	}
}

func showStatus(c *cli.Context) error {
	dir, err := oneArgument(c, "")
	if err != nil {
		return err
	}
	monitor := campaign.NewMonitor(dir, c.App.HelpName, newDisplay(c.App.ErrWriter).reporter())
	var status *campaign.Status
	switch {
	case c.Bool("watch"):
		status, err = watch(c, monitor)
	case c.IsSet("interval"):
		return refuse("--interval needs --watch")
	default:
		status, err = printStatus(c, monitor)
	}
	if err != nil || status.Done == status.Runs {
		return err
	}
	return errUnfinished
}

func printStatus(c *cli.Context, monitor *campaign.Monitor) (*campaign.Status, error) {
	status, err := monitor.Status(c.Context)
	if err != nil {
		return nil, err
	}
	if c.Bool("json") {
		encoder := json.NewEncoder(c.App.Writer)
		encoder.SetIndent("", "  ")
		return status, encoder.Encode(status)
	}
	_, err = io.WriteString(c.App.Writer, statusText(status))
	return status, err
}
