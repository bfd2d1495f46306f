package mnist

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"msnsweep/internal/data"
	"msnsweep/internal/safefile"
)

// A source is a value of the `dataset` parameter: a published data set, known by
// its files' checksums, or a user's own files, named after theirs.
type source struct {
	name string
	// torchvision is the folder that torchvision keeps it in.
	torchvision string
	mirrors     []string
	// sums are those of the uncompressed parts.
	sums [len(parts)]string
}

var published = []source{
	{
		"mnist", "MNIST",
		[]string{"https://ossci-datasets.s3.amazonaws.com/mnist", "https://storage.googleapis.com/cvdf-datasets/mnist"},
		[...]string{
			"ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
			"65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
			"0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
			"ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
		},
	},
	{
		"fashion-mnist", "FashionMNIST",
		[]string{
			"https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/master/data/fashion",
			"http://fashion-mnist.s3-website.eu-central-1.amazonaws.com",
		},
		[...]string{
			"c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888",
			"bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9",
			"5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b",
			"0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34",
		},
	},
}

// A split is images and their labels. All runs share it, and none may change it.
type split struct{ pixels, labels []byte }

type dataSet struct{ training, validation split }

func publishedSource(name string) (source, bool) {
	for _, s := range published {
		if s.name == name {
			return s, true
		}
	}
	return source{}, false
}

// load returns a data set only if the files are exactly those that its name stands for.
func load(name, dataDir string) (dataSet, error) {
	root, err := rootFolder(dataDir)
	if err != nil {
		return dataSet{}, err
	}
	s, isPublished := publishedSource(name)
	if !isPublished {
		own, found, err := loadOwn(root)
		if err == nil && found != name {
			err = fmt.Errorf("the files in %s are not the data set %q; point --data at that one, or set dataset = %q",
				root, name, found)
		}
		return own, err
	}
	var files [len(parts)]contents
	for i := range parts {
		if files[i], err = s.find(root, i); err == nil {
			continue
		}
		if dataDir != "" && hasOtherNames(root) {
			if own, found, ownErr := loadOwn(root); ownErr != nil || found == name {
				return own, ownErr
			}
		}
		return dataSet{}, fmt.Errorf("%w; %s", err, s.remedy(dataDir, root))
	}
	return assemble(files), nil
}

func assemble(files [len(parts)]contents) dataSet {
	return dataSet{split{files[0].values, files[1].values}, split{files[2].values, files[3].values}}
}

// remedy tells the user how to get files that are missing or wrong.
func (s source) remedy(dataDir, root string) string {
	advice := fmt.Sprintf("run `msnsweep fetch %s` on a machine with internet access, "+
		"or name the files' folder with --data", s.name)
	if dataDir != "" {
		advice = fmt.Sprintf("run `msnsweep fetch %s --data %q` on a machine with internet access", s.name, dataDir)
	}
	if _, found, err := loadOwn(root); err == nil {
		advice += fmt.Sprintf("; to train on the files as they are, set dataset = %q", found)
	} else if dataDir != "" && identify(root) == "" && len(parts[0].paths(root)) > 0 {
		advice += fmt.Sprintf("; if these are files of your own: %v", err)
	}
	return advice
}

// ownPaths finds four IDX files: under MNIST's names, or else under any prefix.
func ownPaths(root string) (paths [len(parts)]string, err error) {
	for i, p := range parts {
		if candidates := p.paths(root, filepath.Join(root, "raw")); len(candidates) > 0 {
			paths[i] = candidates[0]
		} else if err == nil {
			err = p.missing(root)
		}
	}
	if paths != [len(parts)]string{} {
		return paths, err
	}
	set, findErr := data.FindIDX(root)
	switch {
	case errors.Is(findErr, data.ErrNoIDX):
		return paths, err
	case findErr != nil:
		return paths, fmt.Errorf("%s: %w", root, findErr)
	case set.Train.Images == "" || set.Test.Images == "":
		return paths, fmt.Errorf("%s needs images and labels for both train and test; %s", root, useDataset)
	}
	return [...]string{set.Train.Images, set.Train.Labels, set.Test.Images, set.Test.Labels}, nil
}

// hasOtherNames says that a folder holds IDX files, and none under MNIST's names.
func hasOtherNames(root string) bool {
	set, err := data.FindIDX(root)
	first := filepath.Base(cmp.Or(set.Train.Images, set.Train.Labels, set.Test.Images, set.Test.Labels))
	return !errors.Is(err, data.ErrNoIDX) && !strings.HasPrefix(first, "train-") && !strings.HasPrefix(first, "t10k-")
}

// loadOwn reads whatever four IDX files are in a folder, and names them.
func loadOwn(root string) (own dataSet, name string, err error) {
	var files [len(parts)]contents
	var sums [len(parts)]string
	paths, err := ownPaths(root)
	if err != nil {
		return own, "", err
	}
	for i, p := range parts {
		if files[i], err = p.read(paths[i]); err != nil {
			return own, "", err
		}
		sums[i] = files[i].sum
		if !p.images && len(files[i].values)*pixels != len(files[i-1].values) {
			return own, "", fmt.Errorf("%s has %d labels for the %d images of %s; use files that belong together",
				paths[i], len(files[i].values), len(files[i-1].values)/pixels, paths[i-1])
		}
	}
	name = fmt.Sprintf("idx-%.6x", sha256.Sum256([]byte(strings.Join(sums[:], ""))))
	if i := slices.IndexFunc(published, func(s source) bool { return s.sums == sums }); i >= 0 {
		name = published[i].name
	}
	return assemble(files), name, nil
}

// identify names the data set in a user's folder, or returns "". One sound file of a
// published set decides for that set, so that a damaged copy is refused and not
// taken for the user's own data.
func identify(dataDir string) string {
	for _, s := range published {
		for _, i := range []int{3, 1, 2, 0} { // smallest first
			if _, err := s.find(dataDir, i); err == nil {
				return s.name
			}
		}
	}
	_, name, _ := loadOwn(dataDir)
	return name
}

// rootFolder is the user's data folder, or else ours in the user's cache folder.
func rootFolder(dataDir string) (string, error) {
	if dataDir != "" {
		return dataDir, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("there is no cache folder (%w); name a folder for data sets with --data", err)
	}
	return filepath.Join(cache, "msnsweep"), nil
}

// find returns the first sound copy of a part, or what is wrong with the first copy.
func (s source) find(root string, i int) (contents, error) {
	var fault error
	folders := []string{
		filepath.Join(root, s.name), root, filepath.Join(root, s.torchvision, "raw"), filepath.Join(root, "raw"),
	}
	for _, path := range parts[i].paths(folders...) {
		file, err := parts[i].read(path)
		if err == nil {
			if err = s.verify(i, file); err == nil {
				return file, nil
			}
			err = fmt.Errorf("%s: %w", path, err)
		}
		fault = cmp.Or(fault, err)
	}
	return contents{}, cmp.Or(fault, parts[i].missing(root))
}

func (s source) verify(i int, file contents) error {
	if file.sum == s.sums[i] {
		return nil
	}
	for _, other := range published {
		if j := slices.Index(other.sums[:], file.sum); j >= 0 {
			return fmt.Errorf("it is %s's %s, not %s's %s", other.name, parts[j].name, s.name, parts[i].name)
		}
	}
	return errors.New("its checksum is not that of " + s.name + "'s file")
}

func (p part) missing(root string) error {
	return fmt.Errorf("%s is missing, with or without .gz", filepath.Join(root, p.name))
}

// paths lists the files in the folders that go by one of the part's usual names.
func (p part) paths(folders ...string) []string {
	dotted := strings.Replace(p.name, "-idx", ".idx", 1) // the name inside the original archives
	var paths []string
	for _, folder := range folders {
		for _, name := range []string{p.name, dotted, p.name + ".gz", dotted + ".gz"} {
			path := filepath.Join(folder, name)
			info, err := safefile.Stat(path)
			if errors.Is(err, os.ErrPermission) || err == nil && info.Mode().IsRegular() {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// A version is a file as it is now.
type version struct {
	path           string
	size, modified int64
}

// decoded maps each version to a function that decodes it once.
var decoded sync.Map

// read decodes a file once a process, however many runs ask for it.
func (p part) read(path string) (contents, error) {
	info, err := safefile.Stat(path)
	if err != nil {
		return contents{}, err
	}
	key := version{path, info.Size(), info.ModTime().UnixNano()}
	once, _ := decoded.LoadOrStore(key, sync.OnceValues(func() (contents, error) {
		content, err := data.ReadFile(path)
		if err != nil {
			return contents{}, err
		}
		return p.decode(content)
	}))
	result, err := once.(func() (contents, error))()
	if err != nil {
		decoded.Delete(key) // a shared file system may answer next time
		return contents{}, fmt.Errorf("%s: %w", path, err)
	}
	return result, nil
}
