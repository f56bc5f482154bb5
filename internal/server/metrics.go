package server

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// metrics holds a server's Prometheus metrics. No label may hold a stranger's text, or say which profile or host was meant.
type metrics struct {
	registry *prometheus.Registry
	requests *prometheus.HistogramVec
	inFlight prometheus.Gauge
	crawls   *prometheus.CounterVec
	probes   *prometheus.CounterVec
	reloads  *prometheus.CounterVec
	log      *slog.Logger
}

func newMetrics(s *Server) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	s.addStateGauges(factory)
	return &metrics{
		registry: registry,
		log:      s.config.Log,
		requests: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name:    "placard_http_request_duration_seconds",
			Help:    "Answers, by route and status.",
			Buckets: []float64{.001, .005, .025, .1, .5, 2.5, 10},
		}, []string{"route", "status"}),
		inFlight: factory.NewGauge(prometheus.GaugeOpts{
			Name: "placard_http_requests_in_flight",
			Help: "Requests that are being answered, streams included.",
		}),
		crawls: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "placard_crawls_total",
			Help: "Crawls of a source: read, unchanged or failed.",
		}, []string{"outcome"}),
		probes: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "placard_probes_total",
			Help: "Probes of an endpoint: up, needs-auth, not-mcp, down or skipped.",
		}, []string{"outcome"}),
		reloads: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "placard_reloads_total",
			Help: "Reloads: ok or failed.",
		}, []string{"outcome"}),
	}
}

// addStateGauges adds the gauges that are computed each time the metrics are read.
func (s *Server) addStateGauges(factory promauto.Factory) {
	addGauge := func(name, help string, value func() float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
	}
	addCheck := func(name, help string, holds func(context.Context) bool) {
		addGauge(name, help, func() float64 {
			if holds(context.Background()) {
				return 1
			}
			return 0
		})
	}
	addCheck("placard_database_up", "1 if the database answers.", s.canReadDatabase)
	addCheck("placard_database_writable", "0 if the database refuses writes.", s.canWriteDatabase)
	if s.config.Project.Config.Registry == nil {
		return
	}
	addGauge("placard_index_entries", "Listings in this replica's index.", func() float64 {
		return float64(s.Registry.Follower.Index.Len())
	})
	addGauge("placard_pending_vectors", "Entries and tools that have no vector yet.", func() float64 {
		return float64(s.Registry.Follower.Index.PendingCount())
	})
	addGauge("placard_webhook_backlog", "Changes that webhooks have yet to be given.", func() float64 {
		return float64(s.webhookTotals().Undelivered)
	})
	addGauge("placard_webhook_dropped", "Changes that were pruned before a webhook was given them.", func() float64 {
		return float64(s.webhookTotals().Dropped)
	})
	addGauge("placard_sources_due", "Sources that wait for a crawl, or are in one.", func() float64 {
		count, _ := s.config.Store.CountDue(context.Background(), s.config.Now()) // A failure shows in placard_database_up.
		return float64(count)
	})
}

// handler serves /metrics.
func (m *metrics) handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	return mux
}

// instrument counts the requests in flight, and times and logs each one.
func (m *metrics) instrument(next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerInFlight(m.inFlight, m.timeAndLog(next))
}

// timeAndLog records each request's duration and status. It records the pattern
// of the route, and never the path or the query, which may hold a secret.
//
// [promhttp.InstrumentHandlerDuration] cannot do this. It can report the status only in a label
// named "code", and the released metric names that label "status". Nor does it give the status to a log.
func (m *metrics) timeAndLog(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		recorder := &statusRecorder{ResponseWriter: w, status: http.StatusOK}
		next.ServeHTTP(recorder, r)
		elapsed := time.Since(start)
		route := cmp.Or(r.Pattern, "other")
		m.requests.WithLabelValues(route, strconv.Itoa(recorder.status)).Observe(elapsed.Seconds())
		m.log.LogAttrs(r.Context(), slog.LevelDebug, "request",
			slog.String("route", route), slog.Int("status", recorder.status), slog.Duration("took", elapsed))
	})
}

// A statusRecorder remembers the status of a response.
type statusRecorder struct {
	http.ResponseWriter
	status int
}

func (r *statusRecorder) WriteHeader(status int) {
	r.status = status
	r.ResponseWriter.WriteHeader(status)
}

// Unwrap lets an [http.ResponseController] reach the real writer.
func (r *statusRecorder) Unwrap() http.ResponseWriter { return r.ResponseWriter }

// Flush sends what is buffered. It is there for the handlers that look for an [http.Flusher].
func (r *statusRecorder) Flush() { _ = http.NewResponseController(r.ResponseWriter).Flush() }
