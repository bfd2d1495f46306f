package programs

// A folder is where one process works.
type folder struct {
	command *command
	dir     string
	// env is added to the process's environment.
	env []string
}

// openFolder readies a folder for a process in that role. What it writes there will be found under workDir.
func (c *command) openFolder(workDir, role string) (*folder, error) {
	return &folder{command: c, dir: c.dir}, c.verify()
}

// check notes the files that the process has read so far, and fails if they are not those of the run's
// identity. It comes before the process's answers are used, and is cheap when nothing new was read.
func (f *folder) check() error { return f.command.verify() }

// close follows the end of the process. sound says that it did not crash.
func (f *folder) close(sound bool) {}
