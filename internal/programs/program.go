package programs

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"msnsweep/internal/safefile"
	"msnsweep/param"
)

// ProgramKeys are the keys that every table of a user's program may have.
var ProgramKeys = slices.Concat(commandKeys, []string{"function", "python", "params"})

// A program is a command, or a Python function and the command that starts its interpreter.
type program struct {
	*command
	// function is nil for a command of the user's own.
	function *function
	params   userParams
}

// A function says where the launcher finds the user's code.
type function struct {
	// File is relative to the working folder where it lies in the sweep's. It is empty for an installed Module.
	File string `json:"file"`
	// Module is empty for a File that is loaded as a script is.
	Module string `json:"module"`
	// Name may have dots in it, as in Model.cost.
	Name string `json:"name"`
	// Root is where the sweep's own modules are, or empty for the working folder.
	Root string `json:"root"`
	// python is the interpreter in a run's identity, or empty for the default.
	python string
}

const pythonName = `[\pL_][\pL\pN_]*(?:\.[\pL_][\pL\pN_]*)*`

var functionForm = regexp.MustCompile(`^(?:(.+\.py)|(` + pythonName + `)):(` + pythonName + `)$`)

func readProgram(table map[string]any, files *Files, usualTimeout time.Duration) (p program, err error) {
	switch {
	case table["function"] == nil && table["python"] != nil:
		return p, &KeyError{"python", errors.New("python is for a function; a command names its own interpreter")}
	case table["function"] == nil:
		p.command, err = readCommand(table, files, usualTimeout)
		return p, err
	case table["command"] != nil:
		return p, &KeyError{"function", errors.New("it has both a function and a command; keep one")}
	}
	python, _ := table["python"].(string)
	if python == "" && table["python"] != nil {
		return p, refuse("python", table["python"], `the path of an interpreter, such as "venv/bin/python"`)
	}
	if p.function, err = findFunction(table["function"], files); err != nil {
		return p, err
	}
	f := p.function
	if p.command, err = readFunction(table, files, usualTimeout, cmp.Or(python, "python3"), f.File); err != nil {
		return p, err
	}
	if p.identity != "python3" {
		f.python = p.identity
	}
	p.identity = cmp.Or(f.Module, f.File) + ":" + f.Name
	return p, nil
}

func findFunction(value any, files *Files) (*function, error) {
	text, _ := value.(string)
	parts := functionForm.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return nil, refuse("function", value, `a file or a module and a name in it, as in "model.py:cost"`)
	}
	f := &function{Module: parts[2], Name: parts[3]}
	if f.Module == "" {
		f.File = files.key(parts[1])
		return f, nil
	}
	path := strings.ReplaceAll(f.Module, ".", "/")
	for _, file := range []string{filepath.Join(path, "__init__.py"), path + ".py"} {
		found, err := files.addArgument(file)
		if err != nil {
			return nil, &KeyError{"function", err}
		}
		if found {
			f.File = file
			break
		}
	}
	return f, nil
}

// seenFrom returns the function as a process in that folder finds it.
func (f function) seenFrom(folder *folder) function {
	if folder.isElsewhere() && f.File != "" {
		place := folder.place(f.File)
		if root, isInside := strings.CutSuffix(place, "/"+f.File); isInside {
			f.Root = root
		} else {
			f.File = place
		}
	}
	return f
}

func (p *program) isFunction() bool { return p.function != nil }

// specs carry the program and the user's parameters into a run's identity.
func (p *program) specs() param.Specs {
	specs := p.command.specs()
	if p.isFunction() && p.function.python != "" {
		specs = append(specs, fixed("python", p.function.python, "the interpreter"))
	}
	return append(specs, p.params.specs()...)
}

// bindsUnseenNames matches the ways in which a module can have a name that its text lacks.
var bindsUnseenNames = regexp.MustCompile(`import\s*\*|__getattr__|(globals|locals|vars|setattr|exec)\(|sys\.modules`)

// checkFiles finds what it can without running the user's code, for which a login node may lack the interpreter.
func (p *program) checkFiles() error {
	if err := p.verify(); err != nil || !p.isFunction() || p.function.File == "" {
		return err
	}
	source, err := safefile.ReadFile(resolve(p.dir, p.function.File))
	if err != nil {
		return err
	}
	name, _, _ := strings.Cut(p.function.Name, ".")
	if !strings.Contains(string(source), name) && !bindsUnseenNames.Match(source) {
		return fmt.Errorf("function %q: %s does not define %s", p.identity, p.function.File, name)
	}
	return nil
}

// A passingCost is what each number of a vector takes on its way to or from a program, on both sides together.
type passingCost struct {
	seconds float64
	bytes   int64
}

func (p *program) passingCost() passingCost {
	if p.isFunction() {
		return passingCost{seconds: 2e-9, bytes: 3 * 8} // shared memory, and this call's x and the last one's
	}
	return passingCost{seconds: 4e-7, bytes: 160} // the text twice, and a word and a number as objects
}
