//go:build interop && shared

package interop

import (
	"encoding/json"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/placard/placard/internal/index/encoder"
)

func TestTokensAndVectorsAreModel2Vecs(t *testing.T) {
	texts := []string{
		"", "Naïve CAFÉ déjà-vu", "İstanbul ß ǅ ΟΔΟΣ", "日本語のテキスト 한국어", "a\u00a0b\u200bc\x00d\ufffde\tf",
		"🙂 don't $5.00 ½ №", "हिन्दी العربية", strings.Repeat("x", 101),
	}
	for _, name := range []string{"livemcpbench", "bfcl-live"} {
		entries, requests := relevanceSet(t, name)
		for i, e := range entries {
			texts = append(texts, fmt.Sprintf("%s %.400s", e["displayName"], e["description"]))
			texts = append(texts, fmt.Sprintf("%.500s", requests[i].Text))
		}
	}
	var theirs struct {
		Tokens  [][]int
		Vectors [][]float64
	}
	textsFile := write(t, filepath.Join(t.TempDir(), "texts.json"), texts)
	folder := t.TempDir()
	output, _ := run(t, pythonProgram, "-W", "ignore", "python/embed.py", modelFolder(t), folder, textsFile)
	if err := json.Unmarshal([]byte(output), &theirs); err != nil {
		t.Fatalf("%v: %.2000s", err, output)
	}
	model := must(encoder.Load(folder)).Static
	worst := 0.0
	for i, text := range texts {
		tokens := model.Tokens(nil, text)
		sum := make([]float32, model.Dimensions)
		model.Add(sum, tokens...)
		length := 1e-18 // An empty text must not divide by zero.
		for _, value := range sum {
			length += float64(value) * float64(value)
		}
		for n, value := range sum {
			worst = max(worst, math.Abs(float64(value)/math.Sqrt(length)-theirs.Vectors[i][n]))
		}
		if !slices.Equal(tokens, theirs.Tokens[i]) {
			t.Errorf("%.200q: got %v, want %v", text, tokens, theirs.Tokens[i])
		}
	}
	t.Logf("%d texts; the largest difference is %.1e", len(texts), worst)
	if worst > 1e-4 {
		t.Fail()
	}
}
