package app

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/urfave/cli/v2"

	"msnsweep/internal/campaign"
	"msnsweep/internal/outputs"
	"msnsweep/internal/results/plots"
	"msnsweep/internal/results/report"
	"msnsweep/internal/rule"
	"msnsweep/internal/runner"
	"msnsweep/internal/safefile"
	"msnsweep/internal/words"
	"msnsweep/param"
)

// reportExtensions are those that differ from the name of their format.
var reportExtensions = map[string]string{"txt": "text", "md": "markdown", "tex": "latex", "htm": "html"}

func reportCommand() *cli.Command {
	return &cli.Command{
		Name: "report", Usage: "print tables and draw plots from the Parquet files of one or more folders",
		ArgsUsage: "DIR...",
		Description: examples("Nothing is run again. A run that is in several folders counts once.",
			"msnsweep report out/paper", "the tables",
			"msnsweep report out/paper -o report.html", "one page with plots",
			"msnsweep report out/a out/b --format csv", "a row for each cell",
			"msnsweep report out/bbob --tolerance 0.1", "at a looser tolerance",
			"msnsweep report out/paper --budget 20", "best values after 20 steps",
			"msnsweep report out/bbob --tables tex", "a LaTeX file for each table",
			"msnsweep report out/paper --plots figures", "SVG, PNG and PDF files"),
		Flags: append(filterFlags(),
			&cli.StringFlag{
				Name: "format", Usage: "write in this `FORMAT`: " + strings.Join(report.Formats, ", "),
				DefaultText: "by the extension of --output, else text",
			},
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, Usage: "write to `FILE`, not to stdout"},
			&cli.StringFlag{
				Name: "reference", Usage: "the `ALGORITHM` that the others are compared with",
				DefaultText: "the sweep's first",
			},
			&cli.StringFlag{
				Name: "cost", Usage: "count in this `UNIT`: steps, evaluations or seconds",
				DefaultText: "the sweep's, else steps if they are of one size, else evaluations",
			},
			&cli.Float64Flag{
				Name: "tolerance", Usage: "count a run as solved within this looser `GAP` to the optimal value",
				DefaultText: "the runs' own",
			},
			&cli.StringFlag{
				Name: "budget", Usage: "compare best values at this `COST`: a number, or a rule such as 100*dim",
				DefaultText: "the whole budget",
			},
			&cli.BoolFlag{
				Name: "details", Usage: "in text, print every table, also of a large study or a paper's",
				DisableDefaultText: true,
			},
			&cli.StringFlag{
				Name: "targets", Usage: "give the ERT at these `GAPS` to the optimal value, with commas between",
				DefaultText: "COCO's, from 10 to 1e-8",
			},
			&cli.StringFlag{Name: "tables", Usage: "also write each table as a LaTeX file in `DIR`"},
			&cli.StringFlag{Name: "plots", Usage: "also write each plot as a file in `DIR`"},
			&cli.StringFlag{
				Name: "axes", Usage: "draw tuning plots over these one or two `SETTINGS`, with a comma between",
				DefaultText: "the axes of the grid",
			},
			&cli.StringFlag{
				Name: "plot-formats", Usage: "the `FORMATS` of those files", Value: strings.Join(plots.Formats, ","),
			},
		),
		Action: writeReport,
	}
}

// folders returns a command's output folders, and what their latest sweeps say of them.
func folders(c *cli.Context) ([]string, report.Options, error) {
	dirs := c.Args().Slice()
	if len(dirs) == 0 {
		return nil, report.Options{}, refuse("%s needs an output folder, as in: msnsweep %[1]s out/paper",
			c.Command.Name)
	}
	return dirs, campaign.ReportOptions(dirs, func(line string) { tell(c, line) }), nil
}

func tell(c *cli.Context, lines ...string) {
	for _, line := range lines {
		fmt.Fprintln(c.App.ErrWriter, line)
	}
}

func extensionOf(path string) string { return param.Fold(strings.TrimPrefix(filepath.Ext(path), ".")) }

// checkOutput refuses an --output that would replace a file of the user's.
func checkOutput(c *cli.Context) error {
	if path := c.String("output"); path != "-" {
		return outputs.Check(path)
	}
	return nil
}

// writeOutput writes to stdout, or to the file that --output names once all of it is ready.
func writeOutput(c *cli.Context, write func(io.Writer) error) error {
	path := c.String("output")
	if path == "" || path == "-" {
		return write(c.App.Writer)
	}
	if err := checkOutput(c); err != nil {
		return err
	}
	if info, err := safefile.Lstat(path); err != nil || info.Mode().IsRegular() {
		return safefile.Stream(path, 0o666, write)
	}
	// A rename would replace the link, the pipe or the device itself.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o666)
	if err != nil {
		return err
	}
	return errors.Join(write(file), file.Close())
}

func writeReport(c *cli.Context) error {
	format, plotFormats, err := reportFormats(c)
	if err != nil {
		return err
	}
	if c.IsSet("axes") && format != "html" && c.String("plots") == "" {
		return refuse("--axes is for plots, so it needs --plots DIR or the format html")
	}
	built, err := buildReport(c)
	if err != nil {
		return err
	}
	if err := writeOutput(c, func(w io.Writer) error { return built.Write(w, format) }); err != nil {
		return err
	}
	if format != "text" || c.IsSet("output") || len(built.Unread()) > 0 {
		tell(c, built.Warnings()...)
	}
	if dir := c.String("tables"); dir != "" {
		tables, err := built.WriteTables(dir)
		if err != nil {
			return err
		}
		tell(c, fmt.Sprintf("wrote %s to %s", words.Count(tables, "table"), dir))
	}
	if dir := c.String("plots"); dir != "" {
		files, err := built.WritePlots(dir, plotFormats)
		if err != nil {
			return err
		}
		tell(c, fmt.Sprintf("wrote %d plot files to %s", files, dir))
	}
	if len(built.Unread()) > 0 {
		return errUnfinished
	}
	return nil
}

func reportFormats(c *cli.Context) (format string, plotFormats []string, err error) {
	if c.IsSet("plot-formats") && c.String("plots") == "" {
		return "", nil, refuse("--plot-formats needs --plots DIR")
	}
	for name := range strings.SplitSeq(c.String("plot-formats"), ",") {
		if err := plots.CheckFormat(param.Fold(name)); err != nil {
			return "", nil, campaign.WrongInput(err)
		}
		plotFormats = append(plotFormats, param.Fold(name))
	}
	if c.IsSet("format") {
		format = param.Fold(c.String("format"))
		return format, plotFormats, report.CheckFormat(format)
	}
	extension := extensionOf(c.String("output"))
	if plots.CheckFormat(extension) == nil {
		return "", nil, refuse("--output: a report cannot be a .%s file; use .html or .tex, "+
			"and --plots DIR for the plots", extension)
	}
	if report.CheckFormat(extension) == nil {
		return extension, plotFormats, nil
	}
	return cmp.Or(reportExtensions[extension], "text"), plotFormats, nil
}

func parseBudget(text string) (*rule.Rule, error) {
	// A rule is rounded down, but a plain fraction is a slip.
	if number, err := strconv.ParseFloat(text, 64); err == nil && math.Mod(number, 1) != 0 {
		return nil, refuse("the budget is %s, want a whole number from 1 up", text)
	}
	budget, err := rule.Parse(text)
	if err != nil {
		return nil, refuse("--budget: %q is neither a number nor %s: %v", text, rule.Example, err)
	}
	return &budget, nil
}

func parseTargets(list string) (targets []float64, err error) {
	for word := range strings.SplitSeq(list, ",") {
		target, err := strconv.ParseFloat(strings.TrimSpace(word), 64)
		if err != nil {
			return nil, refuse("--targets: %q is not a number; want a list such as 1,1e-3,1e-7", word)
		}
		targets = append(targets, target)
	}
	return targets, nil
}

func buildReport(c *cli.Context) (*report.Report, error) {
	runner.KeepHeapTight()
	dirs, options, err := folders(c)
	if err != nil {
		return nil, err
	}
	options.Filter = filterOf(c)
	options.Reference = c.String("reference")
	options.Cost = cmp.Or(c.String("cost"), options.Cost)
	if c.IsSet("targets") {
		if options.Targets, err = parseTargets(c.String("targets")); err != nil {
			return nil, err
		}
	}
	if c.IsSet("axes") {
		options.Axes = strings.Split(c.String("axes"), ",")
	}
	options.Details = c.Bool("details")
	if c.IsSet("tolerance") {
		options.Tolerance = new(c.Float64("tolerance"))
	}
	if c.IsSet("budget") {
		if options.Budget, err = parseBudget(c.String("budget")); err != nil {
			return nil, err
		}
	}
	return report.Build(dirs, options)
}
