package mirror

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/placard/placard/internal/atomicfile"
)

// A journal's file starts with journalFormat and a random ID, which changes whenever the file is replaced.
// Each frame then has its length, its checksum, and one value in gob.
const (
	journalFormat     = "placard journal 1\n"
	journalIDBytes    = 16
	journalHeaderSize = len(journalFormat) + journalIDBytes
	frameHeaderSize   = 8
)

var checksumTable = crc32.MakeTable(crc32.Castagnoli)

// A journal is a file that several processes append values to, and read without a lock.
//
// Reading stops at the first frame that is damaged or half written. Every prefix of a journal is a state that once held, so
// what was lost is simply made again, and no append needs to wait for the disk. A journal is not safe for concurrent use.
type journal[T any] struct {
	path string
	// apply is given each value that is read or appended. reset is called when all that apply was given is void.
	apply func(*T)
	reset func()

	// header is nil if there is no usable file. offset is the end of the last sound frame.
	header []byte
	offset int64
}

// catchUp reads what has been appended since the last call.
func (j *journal[T]) catchUp() error {
	file, err := os.Open(j.path)
	if errors.Is(err, fs.ErrNotExist) {
		j.startOver(nil)
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	header := make([]byte, journalHeaderSize)
	if _, err := io.ReadFull(file, header); err != nil || !bytes.HasPrefix(header, []byte(journalFormat)) {
		j.startOver(nil)
		return nil // A damaged file counts as none.
	}
	if !bytes.Equal(header, j.header) || info.Size() < j.offset {
		j.startOver(header)
	}
	j.readFrames(file, info.Size())
	return nil
}

func (j *journal[T]) startOver(header []byte) {
	if j.header != nil {
		j.reset()
	}
	j.header = header
	j.offset = int64(len(header))
}

// readFrames applies the sound frames between the offset and end.
func (j *journal[T]) readFrames(file io.ReaderAt, end int64) {
	in := bufio.NewReader(io.NewSectionReader(file, j.offset, end-j.offset))
	var head [frameHeaderSize]byte
	var payload []byte
	for {
		_, err := io.ReadFull(in, head[:])
		size := int64(binary.LittleEndian.Uint32(head[:]))
		if err != nil || size > end-j.offset {
			return
		}
		payload = slices.Grow(payload[:0], int(size))[:size]
		_, err = io.ReadFull(in, payload)
		if err != nil || crc32.Checksum(payload, checksumTable) != binary.LittleEndian.Uint32(head[4:]) {
			return
		}
		value := new(T)
		if gob.NewDecoder(bytes.NewReader(payload)).Decode(value) != nil {
			return
		}
		j.apply(value)
		j.offset += frameHeaderSize + size
	}
}

// lock keeps other writers out, and reads what they have written.
func (j *journal[T]) lock(ctx context.Context) (release func(), err error) {
	if err := os.MkdirAll(filepath.Dir(j.path), 0o700); err != nil {
		return nil, err
	}
	// What has been fetched or computed is worth keeping even after an interruption, and the wait is short.
	lock, err := atomicfile.Acquire(context.WithoutCancel(ctx), j.path)
	if err != nil {
		return nil, err
	}
	if err := j.catchUp(); err != nil {
		lock.Release()
		return nil, err
	}
	return lock.Release, nil
}

// errReplaced reports that a journal is no longer the one that a value was meant for.
var errReplaced = errors.New("the cache was removed or damaged meanwhile; try again")

// append adds the value that next returns. It calls next under the lock, once everything has been read.
func (j *journal[T]) append(ctx context.Context, next func() (*T, error)) error {
	release, err := j.lock(ctx)
	if err != nil {
		return err
	}
	defer release()
	value, err := next()
	if err != nil {
		return err
	}
	if err := j.dropDamage(); err != nil {
		return err
	}
	file, err := os.OpenFile(j.path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(writeFrame(file, value), file.Close()); err != nil {
		return err
	}
	return j.catchUp()
}

// dropDamage makes the file end with its last sound frame. The file gets a new ID,
// since another process may have read past that point before the damage was done.
func (j *journal[T]) dropDamage() error {
	if j.header == nil {
		return j.replace(nil)
	}
	if info, err := os.Stat(j.path); err != nil || info.Size() == j.offset {
		return err
	}
	content, err := os.ReadFile(j.path)
	if err != nil {
		return err
	}
	return j.replace(content[min(journalHeaderSize, len(content)):min(j.offset, int64(len(content)))])
}

// compact replaces the journal's values with those that current returns, which it calls under the lock.
func (j *journal[T]) compact(ctx context.Context, current func() []*T) error {
	release, err := j.lock(ctx)
	if err != nil {
		return err
	}
	defer release()
	var frames bytes.Buffer
	for _, value := range current() {
		if err := writeFrame(&frames, value); err != nil {
			return err
		}
	}
	if err := j.replace(frames.Bytes()); err != nil {
		return err
	}
	return j.catchUp()
}

func (j *journal[T]) replace(frames []byte) error {
	return atomicfile.Stream(j.path, 0o600, func(file io.Writer) error {
		_, headerErr := io.WriteString(file, journalFormat+rand.Text()[:journalIDBytes])
		_, err := file.Write(frames)
		return errors.Join(headerErr, err)
	})
}

func writeFrame(out io.Writer, value any) error {
	frame := bytes.NewBuffer(make([]byte, frameHeaderSize))
	if err := gob.NewEncoder(frame).Encode(value); err != nil {
		return err
	}
	head, payload := frame.Bytes()[:frameHeaderSize], frame.Bytes()[frameHeaderSize:]
	binary.LittleEndian.PutUint32(head, uint32(len(payload))) //nolint:gosec // A frame holds one page, which is far smaller.
	binary.LittleEndian.PutUint32(head[4:], crc32.Checksum(payload, checksumTable))
	_, err := frame.WriteTo(out)
	return err
}
