package programs

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"msnsweep/internal/inputs"
	"msnsweep/param"
)

// defaultTimeout ends a hang where the sweep sets no timeout.
const defaultTimeout = time.Hour

// scriptSuffixes mark arguments that are code. Other files among the arguments may
// be logs or outputs, which must stay out of a run's identity.
var scriptSuffixes = []string{".py", ".sh", ".jl", ".r", ".m", ".js", ".jar", ".lua", ".pl", ".rb", ".go", ".awk"}

// commandKeys are the keys that objectives and optimizers share.
var commandKeys = []string{"command", "files", "ignore_files", "timeout", "workdir"}

// A command is how to start a program, and the files that it must be made of.
type command struct {
	dir     string
	argv    []string
	digests map[string]string
	timeout time.Duration
	// identity is argv in a form that survives moving dir.
	identity string
	// workdir is the user's choice of a working folder, or empty for a private one.
	workdir string
	// files are those of all the sweep's programs.
	files *Files
}

func readCommand(table map[string]any, files *Files, usualTimeout time.Duration) (*command, error) {
	argv, ok := words(table["command"])
	if !ok || len(argv) == 0 || argv[0] == "" {
		return nil, refuse("command", table["command"],
			`a list of words such as ["python3", "f.py"]; no shell is involved`)
	}
	c := &command{dir: files.Dir, argv: argv, digests: map[string]string{}, identity: identify(argv, files)}
	if err := c.addCode(files); err != nil {
		return nil, &KeyError{"command", err}
	}
	return c, c.readOptions(table, files, usualTimeout)
}

// readFunction returns the command that starts a Python interpreter for the code in file, which is
// empty for a module that Python finds by name. The interpreter is not hashed, and its link is not followed.
func readFunction(
	table map[string]any, files *Files, usualTimeout time.Duration, python, file string,
) (*command, error) {
	argv := []string{python}
	c := &command{dir: files.Dir, argv: argv, digests: map[string]string{}, identity: identify(argv, files)}
	if strings.Contains(python, "/") {
		argv[0] = resolve(c.dir, python)
	}
	if file != "" {
		found, err := c.addIfFile(files, file)
		if err == nil && !found {
			err = fmt.Errorf("there is no file %q; paths are relative to the sweep file, in %s", file, c.dir)
		}
		if err != nil {
			return nil, &KeyError{"function", err}
		}
	}
	return c, c.readOptions(table, files, usualTimeout)
}

// readOptions reads the keys that commands and functions share.
func (c *command) readOptions(table map[string]any, files *Files, usualTimeout time.Duration) error {
	timeout, err := duration(table, "timeout")
	if err != nil {
		return err
	}
	c.timeout = cmp.Or(timeout, usualTimeout)
	c.files = files
	if err := files.ignore(table["ignore_files"]); err != nil {
		return err
	}
	if value, given := table["workdir"]; given {
		path, _ := value.(string)
		if path == "" {
			return refuse("workdir", value, `a folder, such as "." for the sweep file's own`)
		}
		c.workdir = files.key(path)
	}
	further, ok := words(table["files"])
	if !ok && table["files"] != nil {
		return refuse("files", table["files"], `a list of paths such as ["model.py", "data"]`)
	}
	for _, path := range further {
		if err := c.add(files, path); err != nil {
			return &KeyError{"files", err}
		}
	}
	return nil
}

func identify(argv []string, files *Files) string {
	shown := slices.Clone(argv)
	for i, word := range shown {
		if filepath.IsAbs(word) {
			word = files.key(word)
		}
		if quoted := strconv.Quote(word); word == "" || strings.Contains(word, " ") || quoted != `"`+word+`"` {
			word = quoted
		}
		shown[i] = word
	}
	return strings.Join(shown, " ")
}

func (c *command) add(files *Files, path string) error {
	key, err := files.add(path)
	if err == nil {
		c.digests[key] = files.Digests[key]
	}
	return err
}

// addCode finds the user's code in the command: the scripts among the arguments, and
// the program unless it is an installed interpreter. All else is learnt as the program reads it.
func (c *command) addCode(files *Files) error {
	program, arguments := c.argv[0], c.argv[1:]
	for i, argument := range arguments {
		if !slices.Contains(scriptSuffixes, strings.ToLower(filepath.Ext(argument))) {
			continue
		}
		found, err := c.addIfFile(files, argument)
		if err != nil {
			return err
		}
		if !found && i == 0 && !strings.HasPrefix(argument, "-") {
			return fmt.Errorf("there is no file %q; paths are relative to the sweep file, in %s", argument, c.dir)
		}
	}
	hasScript := len(c.digests) > 0
	installed := filepath.IsAbs(files.key(program))
	if installed && hasScript {
		return nil
	}
	found, err := c.addIfFile(files, program)
	switch {
	case err != nil:
		return err
	case !found && strings.Contains(program, "/"):
		return fmt.Errorf("there is no program %q; paths are relative to the sweep file, in %s", program, c.dir)
	case found && !installed:
		c.argv[0] = resolve(c.dir, program)
		return nil
	}
	for i := 0; i < len(arguments) && !hasScript && err == nil; i++ {
		if isScriptAt(c.argv, i+1) || files.wasGuessed(arguments[i]) {
			hasScript, err = c.addIfFile(files, arguments[i])
		}
	}
	return err
}

var interpreter = regexp.MustCompile(`^((ba|z|da|k|t?c|tcl)?sh|python[\d.]*|perl|ruby|Rscript|julia|node|lua|octave)$`)

// isScriptAt says that a word without a script's suffix is code: as in `bash -e run`, or `mpirun -n 4 ./solver`.
func isScriptAt(argv []string, i int) bool {
	if strings.HasPrefix(argv[i], "./") && filepath.Ext(argv[i]) == "" && !strings.HasPrefix(argv[i-1], "-") {
		return true
	}
	isOperand := func(word string) bool { return !strings.HasPrefix(word, "-") }
	return interpreter.MatchString(filepath.Base(argv[0])) && !slices.ContainsFunc(argv[1:i], isOperand)
}

func (c *command) addIfFile(files *Files, argument string) (bool, error) {
	found, err := files.addArgument(argument)
	if !found || err != nil {
		return false, err
	}
	return true, c.add(files, argument)
}

func (c *command) key(path string) string { return keyIn(c.dir, path) }

// filesDigest covers the files that are known to be code before the program has run.
func (c *command) filesDigest() string {
	sum := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(c.digests)) {
		fmt.Fprintf(sum, "%q %s\n", path, c.digests[path])
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}

// program is its name in an output folder, and version that of the other files that it reads.
func (c *command) program() string { return inputs.Program(c.identity, c.filesDigest()) }
func (c *command) version() string { return c.files.Versions[c.program()] }

// specs carry the command and its files into a run's identity, where inputs.Identify finds them.
func (c *command) specs() param.Specs {
	specs := param.Specs{
		fixed("command", c.identity, "the program and its arguments"),
		fixed("files", c.filesDigest(), "a digest of the program's files"),
	}
	if version := c.version(); version != "" {
		specs = append(specs, fixed("code", version, "the version of the other files that it reads"))
	}
	// A folder of the study is chosen for what it holds, and one elsewhere for its room or its speed.
	if c.workdir != "" && c.workdir != "." && !filepath.IsAbs(c.workdir) {
		specs = append(specs, fixed("workdir", c.workdir, "the folder that it works in"))
	}
	return specs
}

// verify makes sure that the files are still those of the run's identity.
func (c *command) verify() error {
	for _, path := range slices.Sorted(maps.Keys(c.digests)) {
		digest, err := digestOf(resolve(c.dir, path))
		if err != nil {
			return fmt.Errorf("%s: %w", c.identity, err)
		}
		if digest != c.digests[path] {
			return &inputs.ChangedError{Path: resolve(c.dir, path)}
		}
	}
	return nil
}
