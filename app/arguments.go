package app

import (
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"msnsweep/internal/campaign"
	"msnsweep/param"
)

// flagsFirst moves a command's flags in front of its arguments, because the
// parser stops reading flags at the first argument. It refuses unknown commands
// and flags with their nearest spelling.
func flagsFirst(app *cli.App, args []string) ([]string, error) {
	if len(args) < 2 || strings.HasPrefix(args[1], "-") {
		return args, nil
	}
	if args[1] == "help" {
		return flagsFirst(app, slices.Concat(args[:1], args[2:], []string{"--help"}))
	}
	command := app.Command(param.Fold(args[1]))
	if command == nil {
		return nil, campaign.WrongInput(param.Unknown("command", args[1], commandNames(app)))
	}
	flags, arguments := []string{args[0], command.Name}, []string{"--"}
	for rest := args[2:]; len(rest) > 0; rest = rest[1:] {
		word := rest[0]
		if word == "--" {
			arguments = append(arguments, rest[1:]...)
			break
		}
		if len(word) < 2 || word[0] != '-' {
			arguments = append(arguments, word)
			continue
		}
		name, value, hasValue := strings.Cut(strings.TrimLeft(word, "-"), "=")
		if name == "help" || name == "h" {
			return []string{args[0], command.Name, "--help"}, nil
		}
		flag, err := findFlag(command, name)
		if err != nil {
			flag = joinedFlag(command, word)
			value, hasValue = word[2:], true
		}
		if flag == nil {
			return nil, campaign.WrongInput(err)
		}
		if !hasValue && flag.(cli.DocGenerationFlag).TakesValue() {
			if len(rest) < 2 {
				return nil, refuse("%s needs a value", word)
			}
			value, hasValue, rest = rest[1], true, rest[1:]
		}
		word = "--" + flag.Names()[0]
		if hasValue {
			word += "=" + value
		}
		flags = append(flags, word)
	}
	return append(flags, arguments...), nil
}

func findFlag(command *cli.Command, name string) (cli.Flag, error) {
	var names []string
	for _, flag := range command.Flags {
		if slices.Contains(flag.Names(), flagName(param.Fold(name))) {
			return flag, nil
		}
		names = append(names, "--"+flag.Names()[0])
	}
	return nil, param.Unknown("flag of "+command.Name, "--"+name, names)
}

// joinedFlag returns the short flag that a word such as -j4 joins to its value, or nil.
func joinedFlag(command *cli.Command, word string) cli.Flag {
	flag, err := findFlag(command, word[1:2])
	if err != nil || !flag.(cli.DocGenerationFlag).TakesValue() {
		return nil
	}
	// A long name after one dash, such as -output for --out, is a slip and no folder "utput".
	name, _, _ := strings.Cut(word[1:], "=")
	if long := flag.Names()[0]; strings.HasPrefix(name, long) || strings.HasPrefix(long, name) {
		return nil
	}
	return flag
}

// flagName spells a key of the sweep file as a flag.
func flagName(key string) string { return strings.ReplaceAll(key, "_", "-") }
