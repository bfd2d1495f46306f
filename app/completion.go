package app

import (
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"msnsweep/internal/campaign"
	"msnsweep/internal/results/report"
	"msnsweep/internal/sweep"
	"msnsweep/optimizers"
	"msnsweep/param"
	"msnsweep/problems"
)

// Each script asks `msnsweep completion --words` what may follow, and falls back on file names.
const bashCompletion = `_msnsweep() {
  local word=${COMP_WORDS[COMP_CWORD]}
  COMPREPLY=($(compgen -W "$("${COMP_WORDS[0]}" completion --words -- "${COMP_WORDS[@]:1:COMP_CWORD}")" -- "$word"))
}
complete -o default -F _msnsweep msnsweep
`

var completionScripts = func() *param.Registry[string] {
	scripts := &param.Registry[string]{What: "shell"}
	scripts.Add("bash", bashCompletion)
	scripts.Add("zsh", `_msnsweep() {
  compadd -- ${(f)"$($words[1] completion --words -- "${(@)words[2,CURRENT]}")"} || _files
}
compdef _msnsweep msnsweep
`)
	scripts.Add("fish", "complete -c msnsweep -a "+
		"'(msnsweep completion --words -- (commandline -opc)[2..] (commandline -ct | string collect -a))'\n")
	return scripts
}()

func completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Usage: "print the completion script for bash, zsh or fish", ArgsUsage: "SHELL",
		Description: examples("Put the line for your shell into its start-up file.",
			"source <(msnsweep completion bash)", "~/.bashrc",
			"source <(msnsweep completion zsh)", "~/.zshrc, after compinit",
			"msnsweep completion fish | source", "config.fish"),
		Flags: []cli.Flag{&cli.BoolFlag{Name: "words", Hidden: true}},
		Action: func(c *cli.Context) error {
			if c.Bool("words") {
				_, err := fmt.Fprintln(c.App.Writer, strings.Join(completions(c.App, c.Args().Slice()), "\n"))
				return err
			}
			shell, err := oneArgument(c, "")
			if err != nil {
				return err
			}
			script, err := completionScripts.Find(shell)
			if err != nil {
				return campaign.WrongInput(err)
			}
			_, err = io.WriteString(c.App.Writer, script)
			return err
		},
	}
}

// completions lists what the last of the typed words could become.
func completions(app *cli.App, typed []string) (words []string) {
	if len(typed) < 2 {
		return commandNames(app)
	}
	command := app.Command(typed[0])
	before, word := typed[len(typed)-2], typed[len(typed)-1]
	if command == nil {
		return nil
	}
	if strings.HasPrefix(word, "-") {
		for _, flag := range command.VisibleFlags() {
			words = append(words, "--"+flag.Names()[0])
		}
		return words
	}
	names := map[string][]string{
		"--algorithms": optimizers.Registry.Names(),
		"--problems":   problems.Registry.Names(), "--problem": problems.Registry.Names(),
		"--device": {campaign.Auto, campaign.CPU, campaign.CUDA}, "--format": report.Formats,
		"run": sweep.Presets.Names(), "plan": sweep.Presets.Names(), "init": sweep.Presets.Names(),
		"completion": completionScripts.Names(), "fetch": {"mnist"},
	}[before]
	for _, name := range names {
		words = append(words, word[:strings.LastIndex(word, ",")+1]+name)
	}
	return words
}

func commandNames(app *cli.App) (names []string) {
	for _, command := range app.Commands {
		if command.Name != "help" {
			names = append(names, command.Name)
		}
	}
	return names
}
