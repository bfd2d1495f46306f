package app

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/urfave/cli/v2"

	"msnsweep/internal/campaign"
	"msnsweep/internal/suite"
	"msnsweep/internal/sweep"
	"msnsweep/optimizers"
	"msnsweep/param"
	"msnsweep/problems"
)

func initCommand() *cli.Command {
	return &cli.Command{
		Name: "init", Usage: "print a preset as a commented sweep file", ArgsUsage: "[PRESET]",
		Description: examples("The presets are "+strings.Join(sweep.Presets.Names(), ", ")+".",
			"msnsweep init > mine.toml", "start from the paper's study",
			"msnsweep init bbob > mine.toml", "or from another preset"),
		Action: func(c *cli.Context) error {
			name, err := oneArgument(c, "paper")
			if err != nil {
				return err
			}
			preset, err := sweep.Presets.Find(name)
			if err != nil {
				return campaign.WrongInput(err)
			}
			_, err = io.WriteString(c.App.Writer, preset)
			return err
		},
	}
}

// A listing is one algorithm, problem or preset.
type listing struct {
	section, name, help string
	params              param.Specs
}

func listings() (all []listing) {
	for _, name := range optimizers.Registry.Names() {
		def, _ := optimizers.Registry.Find(name)
		all = append(all, listing{"algorithms", name, def.Help, def.Params})
	}
	all = append(all, listing{
		"algorithms", "(any)", "settings of an algorithm, a problem or the whole sweep", sweep.Budget,
	})
	for _, name := range problems.Registry.Names() {
		def, _ := problems.Registry.Find(name)
		all = append(all, listing{"problems", name, def.Help, def.Params})
	}
	first, _ := problems.Registry.Find(suite.Problem(1))
	all = append(all, listing{
		"problems", suite.Name, "the 24 BBOB functions as a suite",
		append(param.Specs{sweep.Functions}, first.Params...),
	}, listing{
		"problems", "(any)", "settings of every problem, or of the whole sweep", param.Specs{sweep.Tolerance},
	})
	for _, name := range sweep.Presets.Names() {
		preset, _ := sweep.Presets.Find(name)
		first, _, _ := strings.Cut(preset, "\n")
		all = append(all, listing{"presets", name, strings.TrimPrefix(first, "# "), nil})
	}
	return all
}

func listCommand() *cli.Command {
	return &cli.Command{
		Name: "list", Usage: "show algorithms, problems and presets, with parameters and defaults", ArgsUsage: "[NAME]",
		Description: examples("NAME is algorithms, problems, presets, or one of them.",
			"msnsweep list", "everything", "msnsweep list msn", "one algorithm"),
		Action: func(c *cli.Context) error {
			name, err := oneArgument(c, "all")
			if err != nil {
				return err
			}
			var chosen []listing
			names := []string{"algorithms", "problems", "presets"}
			for _, l := range listings() {
				if slices.Contains([]string{"all", l.section, l.name}, param.Fold(name)) {
					chosen = append(chosen, l)
				}
				if l.name != "(any)" {
					names = append(names, l.name)
				}
			}
			if len(chosen) == 0 {
				return campaign.WrongInput(param.Unknown("name", name, names))
			}
			out := bufio.NewWriter(c.App.Writer)
			writeListings(out, chosen)
			return out.Flush()
		},
	}
}

func writeListings(w io.Writer, all []listing) {
	for i, l := range all {
		if i == 0 || l.section != all[i-1].section {
			fmt.Fprintf(w, "%s\n\n", strings.ToUpper(l.section))
		}
		writeWrapped(w, l.name, 17, l.help)
		// Neighbours with the same parameters, such as the BBOB functions, share one list of them.
		last := i+1 == len(all) || all[i+1].section != l.section
		if last || describeParams(all[i+1].params) != describeParams(l.params) {
			fmt.Fprintln(w, describeParams(l.params))
		}
	}
}

func describeParams(specs param.Specs) string {
	var lines strings.Builder
	for _, spec := range specs {
		help := spec.Help + " (" + spec.Allowed + ")"
		if spec.WeightsDefault != nil && spec.WeightsDefault != spec.Default {
			help += "; default on data sets " + param.Format(spec.WeightsDefault)
		}
		writeWrapped(&lines, "  "+spec.Name+" = "+param.Format(spec.Default), 28, help)
	}
	return lines.String()
}

func writeWrapped(w io.Writer, head string, indent int, body string) {
	if len(head) >= indent {
		fmt.Fprintln(w, head)
		head = ""
	}
	for line := range strings.SplitSeq(text.WrapSoft(body, 80-indent), "\n") {
		fmt.Fprintf(w, "%-*s%s\n", indent, head, strings.TrimSpace(line))
		head = ""
	}
}
