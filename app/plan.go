package app

import (
	"io"
	"os"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"msnsweep/internal/campaign"
	"msnsweep/internal/runner"
	"msnsweep/internal/slurm"
	"msnsweep/internal/sweep"
	"msnsweep/param"
)

func planCommand() *cli.Command {
	flags := sweepFlags()
	for _, key := range slurm.Keys {
		if key.IsOneValue != nil {
			flags = append(flags, &cli.StringSliceFlag{
				Name: key.Name, Category: "Slurm:", Usage: key.Help + " (may be repeated)", KeepSpace: true,
			})
		} else {
			flags = append(flags, &cli.StringFlag{Name: flagName(key.Name), Category: "Slurm:", Usage: key.Help})
		}
	}
	return &cli.Command{
		Name: "plan", Usage: "print a Slurm script for what is missing", ArgsUsage: "[SWEEP]",
		Description: examples(sweepArgument+"\nSlurm flags override the sweep's [slurm] table, "+
			"which overrides that of\n~/.config/msnsweep/site.toml. "+
			"The value none leaves a resource out of the script.",
			"msnsweep plan | sbatch", "the paper's study, networks on a GPU",
			"msnsweep plan --device cpu | sbatch", "without a GPU",
			"msnsweep plan out/paper | sbatch", "whatever is left of it"),
		Flags:  flags,
		Action: planSweep,
	}
}

func planSweep(c *cli.Context) error {
	manifest, dir, err := askedManifest(c)
	if err != nil {
		return err
	}
	if manifest.SlurmFlags == nil {
		manifest.SlurmFlags = param.Values{}
	}
	for _, key := range slurm.Keys {
		flag := flagName(key.Name)
		if !c.IsSet(flag) {
			continue
		}
		var value any = c.String(flag)
		if key.IsOneValue != nil {
			var lines []any
			for _, line := range c.StringSlice(key.Name) {
				lines = append(lines, line)
			}
			value = lines
		}
		if manifest.SlurmFlags[key.Name], err = key.Parse(value); err != nil {
			return refuse("--%s: %w", flag, err)
		}
	}
	var site param.Values
	if config, err := os.UserConfigDir(); err == nil {
		if site, err = sweep.LoadSite(filepath.Join(config, "msnsweep", "site.toml"), slurm.Keys); err != nil {
			return campaign.WrongInput(err)
		}
	}
	work, err := campaign.New(manifest, dir, newDisplay(c.App.ErrWriter).reporter())
	if err != nil {
		return err
	}
	script, err := work.Plan(c.Context, site)
	if err != nil {
		return err
	}
	// In one piece and last of all: sbatch would submit half a script.
	_, err = io.WriteString(c.App.Writer, script)
	return err
}

func workCommand() *cli.Command {
	return &cli.Command{
		Name: "work", Usage: "do one array task; the script from plan calls this", ArgsUsage: "PLAN",
		Action: func(c *cli.Context) error {
			ctx, release := runner.Signals(c.Context)
			defer release()
			path, err := oneArgument(c, "")
			if err != nil {
				return err
			}
			display := newDisplay(c.App.ErrWriter)
			display.stamped = true
			defer display.end()
			return campaign.Work(ctx, path, display.reporter())
		},
	}
}

func hostCommand() *cli.Command {
	return &cli.Command{
		Name: campaign.HostCommand, Usage: "run evaluations for a job's first node", Hidden: true,
		Action: func(c *cli.Context) error {
			ctx, release := runner.Signals(c.Context)
			defer release()
			return campaign.Host(ctx, os.Stdin, os.Stdout, newDisplay(c.App.ErrWriter).reporter())
		},
	}
}
