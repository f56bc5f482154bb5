//go:build interop && shared

package interop

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/placard/placard/internal/index/encoder/bert"
)

// bertSetting returns an environment variable that the tests of the encoder cannot do without.
func bertSetting(t testing.TB, name string) string {
	value := os.Getenv(name)
	if value == "" {
		t.Fatalf("set %s, as .ci/run does", name)
	}
	return value
}

func loadBERT(t testing.TB) *bert.Model {
	model, err := bert.Load(bertSetting(t, "PLACARD_TEST_MODEL"))
	if err != nil {
		t.Fatal(err)
	}
	return model
}

type bertAnswer struct {
	Tokens  [][]int
	Vectors [][]float64
	Seconds float64
}

// startBERTReference starts python/bert_reference.py, and returns a function that asks it.
func startBERTReference(t testing.TB, tokenizer string, maxTokens int, onnx string) func(request map[string]any) bertAnswer {
	command := exec.CommandContext(t.Context(), pythonProgram, "python/bert_reference.py",
		tokenizer, fmt.Sprint(maxTokens), onnx)
	command.Stderr = os.Stderr
	requests, answers := json.NewEncoder(must(command.StdinPipe())), json.NewDecoder(must(command.StdoutPipe()))
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = command.Wait() })
	return func(request map[string]any) (answer bertAnswer) {
		if err := cmp.Or(requests.Encode(request), answers.Decode(&answer)); err != nil {
			t.Fatalf("the reference failed: %v", err)
		}
		return answer
	}
}

// sharedProse returns each request and description in the relevance sets and the corpus of MCP servers, in a seeded order.
func sharedProse(t testing.TB) (texts []string) {
	var collect func(name string, value any)
	collect = func(name string, value any) {
		switch value := value.(type) {
		case string:
			if name == "text" || name == "description" {
				texts = append(texts, value)
			}
		case []any:
			for _, item := range value {
				collect(name, item)
			}
		case map[string]any:
			for name, member := range value {
				// Most descriptions in a schema are a few words about one argument.
				if name != "inputSchema" {
					collect(name, member)
				}
			}
		}
	}
	for _, pattern := range []string{"relevance/*/*.json*", "corpus/mcp/queries-*", "corpus/mcp/tools-*"} {
		for _, path := range must(filepath.Glob(filepath.Join(bertSetting(t, "PLACARD_SHARED"), pattern))) {
			file := must(os.Open(path))
			var content io.Reader = bufio.NewReader(file)
			if strings.HasSuffix(path, ".gz") {
				content = must(gzip.NewReader(content))
			}
			for decoder := json.NewDecoder(content); decoder.More(); {
				var value any
				must(0, decoder.Decode(&value))
				collect("", value)
			}
			_ = file.Close()
		}
	}
	slices.Sort(texts)
	texts = slices.Compact(texts)
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(texts), func(i, j int) { texts[i], texts[j] = texts[j], texts[i] })
	return texts
}

// oddTexts are what real texts seldom hold.
var oddTexts = []string{
	"", " ", "a", "git", "?", "[SEP]", "[CLS] [MASK] tide[SEP]table [sep] [PAD][UNK] [SEP", "[unused1] ##ing ## #",
	"天気予報を調べる", "查询明天北京的天气", "내일 서울 날씨", "ค้นหาสภาพอากาศ",
	"मौसम का पूर्वानुमान", "حالة الطقس غدًا", "Прогноз ПОГОДЫ", "ΟΔΥΣΣΕΥΣ",
	"🙂", "ship it 🚀🚀 👩‍👩‍👧 🇳🇴 ❤️ 1️⃣", "İstanbul ıI Straße ǅ ﬁne Ｆｕｌｌ café cafe\u0301 Å",
	"a\x00b\u200bc\ufffdd\u00ade\u2028f\u0085g\vh",
	"z" + strings.Repeat("\u0301\u0316", 40) + "algo", strings.Repeat("a", 100), strings.Repeat("a", 101),
	strings.Repeat("é", 100),
	strings.Repeat(".", 5000), strings.Repeat("tide ", 100_000), strings.Repeat("潮", 30_000),
	strings.Repeat(" ", 20_000) + "late",
}

// comparedTexts returns 1,000 real texts, with a share of each hard kind, and then the odd ones.
func comparedTexts(t *testing.T, model *bert.Model, prose []string) (texts []string) {
	has := func(test func(rune) bool) func(string) bool {
		return func(text string) bool { return strings.ContainsFunc(text, test) }
	}
	maxTokens := maxTokensOf(model)
	for _, kind := range []struct {
		name  string
		count int
		is    func(string) bool
	}{
		{"CJK", 100, has(func(r rune) bool { return unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Hangul) })},
		{"emoji", 50, has(func(r rune) bool { return r >= 0x2600 && unicode.Is(unicode.So, r) })},
		{"over-long", 30, func(text string) bool { return len(model.Tokens(nil, text, 0)) == maxTokens }},
		{"other", 820, func(string) bool { return true }},
	} {
		want := len(texts) + kind.count
		for _, text := range prose {
			if len(texts) < want && kind.is(text) && !slices.Contains(texts, text) {
				texts = append(texts, text)
			}
		}
		if len(texts) < want {
			t.Fatalf("there are too few %s texts", kind.name)
		}
	}
	return append(texts, oddTexts...)
}

func maxTokensOf(model *bert.Model) int {
	return len(model.Tokens(nil, strings.Repeat("a ", 10_000), 0))
}

func TestBERTVectorsAreNearTheFloatModels(t *testing.T) {
	model := loadBERT(t)
	texts := comparedTexts(t, model, sharedProse(t))
	ask := startBERTReference(t, filepath.Join(bertSetting(t, "PLACARD_TEST_MODEL"), "tokenizer.json"), maxTokensOf(model),
		filepath.Join(bertSetting(t, "PLACARD_TEST_ONNX"), "model.onnx"))
	theirs := ask(map[string]any{"texts": texts})
	ours := must(model.EmbedAll(t.Context(), texts, 0, runtime.GOMAXPROCS(0)))
	var cosines []float64
	var sum float64
	for i, text := range texts {
		if tokens := model.Tokens(nil, text, 0); !slices.Equal(tokens, theirs.Tokens[i]) {
			t.Errorf("%.200q: got %v, want %v", text, tokens, theirs.Tokens[i])
		}
		var product, squares float64
		for n, value := range theirs.Vectors[i] {
			product += value * float64(ours[i][n])
			squares += value * value
		}
		cosine := product / math.Sqrt(squares)
		if !(cosine >= 0.99 && cosine < 1.0001) {
			t.Errorf("%.200q: the cosine is %.4f", text, cosine)
		}
		cosines, sum = append(cosines, cosine), sum+cosine
	}
	firstOdd := len(texts) - len(oddTexts)
	t.Logf("the mean cosine is %.4f; the lowest is %.4f among %d real texts, and %.4f among %d odd ones",
		sum/float64(len(texts)), slices.Min(cosines[:firstOdd]), firstOdd, slices.Min(cosines[firstOdd:]), len(oddTexts))
}

func TestBERTTokensAreTheTokenizersLibrarys(t *testing.T) {
	model, prose := loadBERT(t), sharedProse(t)
	texts := slices.Concat(prose[:5000], oddTexts)
	// Between two letters, a character shows whether it is dropped, splits the word, or is a part of it.
	for r := range rune(0xE0200) {
		if utf8.ValidRune(r) && (r < 0x32400 || r >= 0xE0000) {
			texts = append(texts, fmt.Sprintf("a%cb", r))
		}
	}
	ask := startBERTReference(t, filepath.Join(bertSetting(t, "PLACARD_TEST_MODEL"), "tokenizer.json"), maxTokensOf(model), "")
	differences := 0
	for i, want := range ask(map[string]any{"texts": texts}).Tokens {
		if got := model.Tokens(nil, texts[i], 0); !slices.Equal(got, want) {
			if differences++; differences <= 50 {
				t.Errorf("%+.200q: got %v, want %v", texts[i], got, want)
			}
		}
	}
	t.Logf("%d of %d texts differ", differences, len(texts))
}
