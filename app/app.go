// Package app is the msnsweep command line. A program that registers optimizers
// or problems of its own gets all of it by calling Main.
package app

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/urfave/cli/v2"

	"msnsweep/internal/campaign"
	"msnsweep/internal/outputs"
	"msnsweep/internal/results/report"
	"msnsweep/param"

	// The binary must start on nodes whose C library is older than the builder's.
	_ "msnsweep/internal/glibc"
	// The built-in problems of the sub-packages register themselves.
	_ "msnsweep/internal/problems/bbob"
	_ "msnsweep/internal/problems/dataset"
	_ "msnsweep/internal/problems/mnist"
)

// release is set by the release script.
var release = "0.1.0"

// Version names this build, with its commit if the build recorded one.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				return fmt.Sprintf("%s+%.10s", release, setting.Value)
			}
		}
	}
	return release
}

// errUnfinished ends a command with status 1 when it has said all there is to say.
var errUnfinished = errors.New("unfinished")

// Main runs the process's command line and exits.
func Main() { os.Exit(Run(os.Args, os.Stdin, os.Stdout, os.Stderr)) }

// Run carries out a command line. It returns 0 when all is done, 1 when something
// failed or is unfinished, and 2 for wrong input.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	app := newApp()
	app.HelpName = filepath.Base(args[0])
	app.Reader = stdin
	app.Writer = stdout
	app.ErrWriter = stderr
	args, err := flagsFirst(app, args)
	if err == nil {
		err = app.Run(args)
	}
	if err == nil {
		return 0
	}
	if _, inTheWay := errors.AsType[*outputs.ForeignError](err); inTheWay {
		err = refuse("%w; choose another name, or remove it first", err)
	}
	if !errors.Is(err, errUnfinished) {
		fmt.Fprintln(stderr, "msnsweep:", err)
	}
	_, wrongInput := errors.AsType[campaign.InputError](err)
	if _, wrongOptions := errors.AsType[*report.InputError](err); wrongInput || wrongOptions {
		return 2
	}
	return 1
}

func newApp() *cli.App {
	app := &cli.App{
		Name:    "msnsweep",
		Usage:   "compare black-box optimizers, on one machine or on a Slurm cluster",
		Version: Version(),
		Description: examples("A sweep is a grid of algorithms x problems x seeds. Results are Parquet files.",
			"msnsweep run", "the paper's function study, here",
			"msnsweep plan | sbatch", "the same, as a Slurm array job",
			"msnsweep init > mine.toml", "a sweep file to edit",
			"msnsweep status out/paper", "what is done, and what to do next",
			"msnsweep report out/paper", "the tables"),
		Commands: []*cli.Command{
			runCommand(), planCommand(), statusCommand(), bestCommand(), reportCommand(), pictureCommand(),
			exportCommand(), initCommand(), listCommand(),
			evalCommand(), fetchCommand(), compactCommand(), completionCommand(), workCommand(), hostCommand(),
		},
		DisableSliceFlagSeparator: true,
		OnUsageError:              usageError,
		ExitErrHandler:            func(*cli.Context, error) {},
	}
	for _, command := range app.Commands {
		command.OnUsageError = usageError
		command.HideHelpCommand = true
	}
	return app
}

func usageError(_ *cli.Context, err error, _ bool) error { return campaign.WrongInput(err) }

// refuse returns an error for wrong input.
func refuse(format string, args ...any) error {
	return campaign.WrongInput(fmt.Errorf(format, args...))
}

// examples ends a description with pairs of a command line and what it does.
func examples(description string, pairs ...string) string {
	width := 0
	for i := 0; i < len(pairs); i += 2 {
		width = max(width, len(pairs[i]))
	}
	lines := []string{description, "", "Examples:"}
	for i := 0; i < len(pairs); i += 2 {
		lines = append(lines, fmt.Sprintf("  %-*s  # %s", width, pairs[i], pairs[i+1]))
	}
	return strings.Join(lines, "\n")
}

// oneArgument returns a command's only argument, or the default if that is not empty.
func oneArgument(c *cli.Context, def string) (string, error) {
	switch {
	case c.NArg() == 1:
		return c.Args().First(), nil
	case c.NArg() == 0 && def != "":
		return def, nil
	}
	given := make([]string, c.NArg())
	for i, arg := range c.Args().Slice() {
		given[i] = param.Format(arg)
	}
	return "", refuse("%s takes %s, and got %d arguments %s", c.Command.Name, c.Command.ArgsUsage, c.NArg(),
		strings.Join(given, " "))
}

func noArguments(c *cli.Context) error {
	if c.NArg() > 0 {
		return refuse("%s takes no arguments, and got %q", c.Command.Name, c.Args().First())
	}
	return nil
}
