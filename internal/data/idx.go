package data

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"msnsweep/internal/safefile"
)

var idxElements = map[byte]element{
	0x08: {'u', 1, true}, 0x09: {'i', 1, true}, 0x0b: {'i', 2, true},
	0x0c: {'i', 4, true}, 0x0d: {'f', 4, true}, 0x0e: {'f', 8, true},
}

// ErrNotIDX says that content does not begin as an IDX file does.
var ErrNotIDX = errors.New("it is not an IDX file")

// DecodeIDX reads the format of MNIST's files.
func DecodeIDX(content []byte) (*Array, error) {
	if len(content) < 4 {
		return nil, errCutShort
	}
	e, known := idxElements[content[2]]
	shape, rest := make([]int, content[3]), content[4:]
	if content[0] != 0 || content[1] != 0 || !known || len(shape) == 0 {
		return nil, ErrNotIDX
	}
	if len(rest) < 4*len(shape) {
		return nil, errCutShort
	}
	for axis := range shape {
		shape[axis] = int(unsigned(rest[4*axis:][:4], true))
	}
	return newArray(e, shape, rest[4*len(shape):])
}

// An IDXPair is the paths of images and of their labels.
type IDXPair struct{ Images, Labels string }

// An IDXSet is the files of one data set. Either pair may be empty.
type IDXSet struct{ Train, Test IDXPair }

// idxName takes a file's name apart into a prefix, a part and what the file holds.
var idxName = regexp.MustCompile(
	`(?i)^([^.].*?)??[-_.]?(train|training|test|t10k)?[-_.]?(images|labels)(?:[-_.]idx\d[-_.]?\w*|\.idx)(?:\.gz)?$`)

// ErrNoIDX says that a place has no file with the name of an IDX file.
var ErrNoIDX = errors.New("it holds no IDX files, whose names end like train-images-idx3-ubyte or that with .gz")

// FindIDX returns the data set in a folder, or where torchvision would put it below that. Where there are
// several, path may be the folder and a prefix, as in data/emnist-letters, or one of the set's files.
func FindIDX(path string) (IDXSet, error) {
	if info, err := safefile.Stat(path); err == nil && info.IsDir() {
		below, _ := safefile.ReadDir(path)
		folders := []string{path, filepath.Join(path, "raw")}
		for _, entry := range below {
			folders = append(folders, filepath.Join(path, entry.Name(), "raw"))
		}
		sets := map[string]*IDXSet{}
		for i, folder := range folders {
			addIDXSets(sets, folder)
			if len(sets) > 0 && i < 2 {
				break
			}
		}
		return onlySet(sets)
	}
	sets := map[string]*IDXSet{}
	addIDXSets(sets, filepath.Dir(path))
	prefix := strings.TrimRight(filepath.Base(path), "-_.")
	if name := idxName.FindStringSubmatch(filepath.Base(path)); name != nil {
		prefix = name[1]
	}
	maps.DeleteFunc(sets, func(key string, _ *IDXSet) bool { return key != filepath.Join(filepath.Dir(path), prefix) })
	return onlySet(sets)
}

// IsIDXTest says that a file's name is that of a set's test images or labels.
func IsIDXTest(path string) bool { return isIDXPart(path, "test", "t10k") }

// IsIDXTraining says the same of its training images or labels.
func IsIDXTraining(path string) bool { return isIDXPart(path, "train", "training") }

func isIDXPart(path string, parts ...string) bool {
	name := idxName.FindStringSubmatch(filepath.Base(path))
	return name != nil && slices.Contains(parts, strings.ToLower(name[2]))
}

// addIDXSets keys the sets of a folder by the path that chooses each.
func addIDXSets(sets map[string]*IDXSet, folder string) {
	entries, _ := safefile.ReadDir(folder)
	for _, entry := range slices.Backward(entries) { // so that an unpacked file replaces its archive
		name := idxName.FindStringSubmatch(entry.Name())
		if name == nil || entry.IsDir() {
			continue
		}
		key, path := filepath.Join(folder, name[1]), filepath.Join(folder, entry.Name())
		if sets[key] == nil {
			sets[key] = &IDXSet{}
		}
		pair := &sets[key].Train
		if IsIDXTest(path) {
			pair = &sets[key].Test
		}
		if strings.EqualFold(name[3], "images") {
			pair.Images = path
		} else {
			pair.Labels = path
		}
	}
}

func onlySet(sets map[string]*IDXSet) (IDXSet, error) {
	choices := slices.Sorted(maps.Keys(sets))
	if len(choices) == 0 {
		return IDXSet{}, ErrNoIDX
	}
	if len(choices) > 1 {
		return IDXSet{}, fmt.Errorf("it holds %d data sets; in place of the folder, give one of %s",
			len(choices), strings.Join(choices, ", "))
	}
	set := *sets[choices[0]]
	for _, pair := range []IDXPair{set.Train, set.Test} {
		if pair.Images != "" && pair.Labels == "" {
			return set, fmt.Errorf("%s has no file of labels beside it", filepath.Base(pair.Images))
		}
		if pair.Images == "" && pair.Labels != "" {
			return set, fmt.Errorf("%s has no file of images beside it", filepath.Base(pair.Labels))
		}
	}
	return set, nil
}
