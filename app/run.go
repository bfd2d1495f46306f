package app

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"msnsweep/internal/campaign"
	"msnsweep/internal/runner"
	"msnsweep/internal/safefile"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
	"msnsweep/param"
)

const sweepArgument = "SWEEP is a TOML file, a preset (see `msnsweep list`; the default is paper), or an\n" +
	"output folder, which stands for its latest sweep with the flags that it was given.\n" +
	"A built-in that --algorithms or --problems names joins a sweep that lacks it."

// overrides are the flags that replace a part of the sweep file.
var overrides = slices.Concat(param.Specs{
	{Name: "seeds", Help: "`SEEDS`: 5 means 0 to 4; also 100-129 and 1,5,9"},
}, sweep.Budget, param.Specs{sweep.Tolerance})

var deviceSpec = param.Choice("device", []string{campaign.Auto, campaign.CPU, campaign.CUDA}, "")

// sweepFlags are those that run and plan share.
func sweepFlags() []cli.Flag {
	flags := []cli.Flag{
		&cli.StringFlag{Name: "out", Aliases: []string{"o"}, Usage: "output folder `DIR`", DefaultText: "out/<name>"},
	}
	flags = append(flags, filterFlags()...)
	for _, spec := range overrides {
		flags = append(flags, &cli.StringFlag{Name: flagName(spec.Name), Usage: spec.Help})
	}
	return append(flags,
		&cli.StringFlag{Name: "device", Usage: "the `DEVICE` for networks, MSN's included: auto, cpu or cuda",
			DefaultText: campaign.Auto},
		&cli.StringFlag{Name: "data", Usage: "folder `DIR` of the data sets", DefaultText: "the user's cache folder"},
		&cli.DurationFlag{Name: "save-every", Usage: "`TIME` between saves of results and checkpoints, such as 30s",
			Value: runner.DefaultSaveEvery})
}

// askedManifest reads the SWEEP argument and lays the flags over it.
func askedManifest(c *cli.Context) (manifest campaign.Manifest, dir string, err error) {
	name, err := oneArgument(c, "paper")
	if err != nil {
		return manifest, "", err
	}
	if manifest, dir, err = namedManifest(name); err != nil {
		return manifest, "", err
	}
	if dir != "" {
		tell(c, manifest.Changes(c.App.HelpName, dir)...)
		// Users' programs and data are read afresh: an edited one makes new runs.
		manifest.Source.Digests, manifest.Source.Inspections = nil, nil
		manifest.Inherited = !c.IsSet("device")
	}
	flags := map[string]string{}
	for _, spec := range overrides {
		if c.IsSet(flagName(spec.Name)) {
			flags[spec.Name] = c.String(flagName(spec.Name))
		}
	}
	for _, flag := range filterFlags() {
		if name := flag.Names()[0]; c.IsSet(name) {
			flags[name] = listOf(c, name)
		}
	}
	manifest.Source.SetFlags(flags)
	if c.IsSet("out") {
		dir = c.String("out")
		if dir == "" {
			return manifest, "", refuse("--out is empty")
		}
	}
	return manifest, dir, setMeans(c, &manifest)
}

// namedManifest returns the sweep that a name stands for, and its output folder if it has been started in one.
func namedManifest(name string) (manifest campaign.Manifest, dir string, err error) {
	if kept, dir, found := campaign.ReadKeptManifest(name); found {
		return kept, dir, nil
	}
	source, err := sweep.Open(name)
	if err == nil {
		return campaign.Manifest{Source: source, Device: campaign.Auto, SaveEvery: runner.DefaultSaveEvery}, "", nil
	}
	if info, statErr := safefile.Stat(name); statErr != nil || !info.IsDir() {
		return manifest, "", campaign.WrongInput(err)
	}
	manifest, err = campaign.ReadManifest(name)
	return manifest, name, err
}

// setMeans reads the flags that say how the runs are done.
func setMeans(c *cli.Context, manifest *campaign.Manifest) (err error) {
	if c.IsSet("device") {
		device, err := deviceSpec.Parse(c.String("device"))
		if err != nil {
			return refuse("--device: %w", err)
		}
		manifest.Device = device.(string)
	}
	if c.IsSet("save-every") {
		manifest.SaveEvery = c.Duration("save-every")
		if manifest.SaveEvery < 10*time.Millisecond {
			return refuse("--save-every is %v, want 10ms or more", manifest.SaveEvery)
		}
	}
	if c.IsSet("data") {
		manifest.Source.FromData = nil
		manifest.Source.DataDir, err = filepath.Abs(c.String("data"))
	}
	return err
}

var gpusPerRunFlag = flagName(slurm.GPUsPerRun.Name)

func runCommand() *cli.Command {
	return &cli.Command{
		Name: "run", Usage: "run what is missing on this machine, then print the tables", ArgsUsage: "[SWEEP]",
		Description: examples(sweepArgument,
			"msnsweep run", "the paper's function study",
			"msnsweep run --seeds 30", "add 25 seeds to it",
			"msnsweep run out/paper --max-steps 20000", "continue its unsolved runs",
			"msnsweep run --algorithms msn,cmaes", "another rival",
			"msnsweep run mine.toml --jobs 4", "your own sweep, on 4 cores"),
		Flags: append(sweepFlags(),
			&cli.IntFlag{Name: "jobs", Aliases: []string{"j"}, Usage: "use `N` cores", DefaultText: "all"},
			&cli.StringFlag{Name: gpusPerRunFlag, Usage: "split each run's images over `N` GPUs", DefaultText: "1"}),
		Action: runSweep,
	}
}

func runSweep(c *cli.Context) error {
	runner.SurviveClosedPipes()
	manifest, dir, err := askedManifest(c)
	if err != nil {
		return err
	}
	if jobs := c.Int("jobs"); c.IsSet("jobs") && (jobs < 1 || jobs > 4096) {
		return refuse("--jobs is %d, want a whole number from 1 to 4096", jobs)
	}
	display := newDisplay(c.App.ErrWriter)
	work, err := campaign.New(manifest, dir, display.reporter())
	if err != nil {
		return err
	}
	if c.IsSet(gpusPerRunFlag) {
		count, err := slurm.GPUsPerRun.Parse(c.String(gpusPerRunFlag))
		if err != nil {
			return refuse("--%s: %w", gpusPerRunFlag, err)
		}
		work.GPUsPerRun = count.(int)
	}
	ctx, release := runner.Signals(c.Context)
	summary, err := work.Run(ctx, c.Int("jobs"))
	interrupted := ctx.Err() != nil
	release()
	display.end()
	switch {
	case err != nil:
		return err
	case interrupted:
		if err := work.WriteBestSoFar(c.App.Writer); err != nil && !errors.Is(err, syscall.EPIPE) {
			display.log("the best design so far cannot be shown: " + err.Error())
		}
		return fmt.Errorf("interrupted with %d of %d runs finished; "+
			"they and the checkpoints are saved, and the same command carries on", summary.Finished, summary.Total)
	}
	err = work.WriteTables(c.App.Writer, c.App.HelpName)
	if errors.Is(err, syscall.EPIPE) {
		err = nil // the reader has seen enough
	} else if err != nil {
		err = fmt.Errorf("the finished runs are stored in %s, but there are no tables: %w", work.Folder.Dir, err)
	}
	if summary.Failed > 0 {
		return fmt.Errorf("%d of %d runs failed; `msnsweep status` on %s shows why, "+
			"and the same command tries them again", summary.Failed, summary.Total, work.Folder.Dir)
	}
	return err
}
