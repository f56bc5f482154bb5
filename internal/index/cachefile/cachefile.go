// Package cachefile keeps an index's snapshot in a file, which ends with a checksum of the rest.
package cachefile

import (
	"bufio"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"github.com/placard/placard/internal/atomicfile"
	"github.com/placard/placard/internal/version"
)

const bufferSize = 1 << 20

var checksumTable = crc32.MakeTable(crc32.Castagnoli)

// These are read as the process starts: an upgrade replaces the file while the old program
// still runs, and the snapshot that it then saves must not pass for the new program's.
var thisProgram, errProgramUnknown = describeProgram()

// Program returns a text that tells this build from others. Any change to the program may change
// how a text is indexed, so a snapshot is of use only to the build that wrote it.
func Program() (string, error) { return thisProgram, errProgramUnknown }

func describeProgram() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	program, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	// Some packagers give every file the same time, so the version counts too.
	return fmt.Sprintln(version.String(), program.Size(), program.ModTime().UnixNano()), nil
}

// Write replaces a file with the values that write encodes.
func Write(path string, write func(*gob.Encoder) error) error {
	return atomicfile.Stream(path, 0o600, func(file io.Writer) error {
		checksum := crc32.New(checksumTable)
		buffered := bufio.NewWriterSize(io.MultiWriter(file, checksum), bufferSize)
		if err := errors.Join(write(gob.NewEncoder(buffered)), buffered.Flush()); err != nil {
			return err
		}
		return binary.Write(file, binary.LittleEndian, checksum.Sum32())
	})
}

// Read has read decode a file's values, once all of the file has been found sound.
func Read(path string, read func(*gob.Decoder) error) error {
	file, err := os.Open(path) //nolint:gosec // It is in a folder of the user's or the operator's.
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	size := max(0, info.Size()-crc32.Size)
	checksum := crc32.New(checksumTable)
	_, err = io.CopyN(checksum, file, size)
	var stored uint32
	if errors.Join(err, binary.Read(file, binary.LittleEndian, &stored)) != nil || stored != checksum.Sum32() {
		return errors.New("it is damaged")
	}
	return read(gob.NewDecoder(bufio.NewReaderSize(io.NewSectionReader(file, 0, size), bufferSize)))
}
