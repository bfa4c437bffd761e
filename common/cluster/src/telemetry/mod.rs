//! Logs on standard error, metrics for Prometheus, and traces and metrics over OTLP as the `OTEL_*` variables say.

mod logs;
mod sampler;
mod spans;

use std::{
    backtrace::{Backtrace, BacktraceStatus},
    env, panic, thread,
    time::Duration,
};
use tonic::transport::ClientTlsConfig;

use opentelemetry::{KeyValue, global, trace::TracerProvider};
use opentelemetry_otlp::{ExporterBuildError, MetricExporter, SpanExporter, WithTonicConfig};
use opentelemetry_sdk::{
    Resource,
    metrics::SdkMeterProvider,
    propagation::TraceContextPropagator,
    trace::{Sampler, SdkTracerProvider},
};
use prometheus::Registry;
pub(crate) use spans::call_span;
pub use spans::{follow, is_sampled, traceparent};
use tokio::{sync::oneshot, time::timeout};
use tracing::{field, level_filters::LevelFilter};
use tracing_subscriber::{
    Layer,
    filter::{FilterExt, filter_fn},
    layer::SubscriberExt,
    util::SubscriberInitExt,
};

/// A collector that is away must not hold up a stop.
const FLUSH_LIMIT: Duration = Duration::from_secs(1);

/// Without it, a collector takes the metrics of all workers for one's.
const INSTANCE: &str = "service.instance.id";

/// Left to itself, the gRPC exporter trusts no authority.
macro_rules! exporter {
    ($kind:ident, $signal:literal) => {
        if setting($signal, "PROTOCOL").is_some_and(|protocol| protocol.eq_ignore_ascii_case("grpc"))
            && setting($signal, "ENDPOINT").is_some_and(|url| url.starts_with("https:"))
        {
            $kind::builder().with_tonic().with_tls_config(ClientTlsConfig::new().with_enabled_roots()).build()
        } else {
            $kind::builder().build()
        }
    };
}

pub struct Telemetry {
    traces: Option<SdkTracerProvider>,
    metrics: SdkMeterProvider,
    pub prometheus: Registry,
}

fn is_set(variable: &str) -> bool {
    env::var(variable).is_ok_and(|value| !value.is_empty())
}

/// `signal` is `TRACES` or `METRICS`.
fn setting(signal: &str, name: &str) -> Option<String> {
    let variables = [format!("OTEL_EXPORTER_OTLP_{signal}_{name}"), format!("OTEL_EXPORTER_OTLP_{name}")];
    variables.iter().flat_map(env::var).find(|value| !value.is_empty())
}

fn is_exported(signal: &str) -> bool {
    let says = |variable: &str, word| env::var(variable).is_ok_and(|value| value.eq_ignore_ascii_case(word));
    setting(signal, "ENDPOINT").is_some()
        && !says("OTEL_SDK_DISABLED", "true")
        && !says(&format!("OTEL_{signal}_EXPORTER"), "none")
}

impl Telemetry {
    /// Call it once, inside the Tokio runtime.
    pub fn start(role: &str, json_logs: bool) -> Result<Self, ExporterBuildError> {
        // For the HTTP clients of the exporters and the gateway.
        leasehold_proto::tls::provider();
        let mut resource = Resource::builder();
        if !is_set("OTEL_SERVICE_NAME") {
            resource = resource.with_service_name(format!("leasehold-{role}"));
        }
        if !env::var("OTEL_RESOURCE_ATTRIBUTES").is_ok_and(|given| given.contains(INSTANCE)) {
            let process = leasehold_proto::v1::ProcessUsage::of_this_process().id;
            resource = resource.with_attribute(KeyValue::new(INSTANCE, format!("{process:016x}")));
        }
        let resource = resource.build();

        let prometheus = Registry::new();
        let page =
            opentelemetry_prometheus::exporter().with_registry(prometheus.clone()).scope_info_enabled(false);
        let page = page.build().expect("the registry is empty");
        let mut metrics = SdkMeterProvider::builder().with_resource(resource.clone()).with_reader(page);
        if is_exported("METRICS") {
            metrics = metrics.with_periodic_exporter(exporter!(MetricExporter, "METRICS")?);
        }
        let metrics = metrics.build();
        global::set_meter_provider(metrics.clone());

        let traces = is_exported("TRACES").then(|| export_traces(resource)).transpose()?;
        let spans = traces.as_ref().map(|provider| {
            let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("leasehold"));
            layer.with_filter(LevelFilter::INFO.and(filter_fn(|metadata| metadata.is_span())))
        });
        // For all layers, so that a span which nobody exports is never even made.
        let exports = traces.is_some();
        let wanted = filter_fn(move |metadata| {
            metadata.is_event() || (exports && metadata.target().starts_with("leasehold"))
        });
        tracing_subscriber::registry().with(logs::layer(json_logs)).with(spans).with(wanted).init();
        // A series that begins with its first count shows no increase.
        [&crate::metrics::PANICS, &crate::metrics::FAILOVERS].iter().for_each(|rare| rare.add(0, &[]));
        // The usual hook prints the message as it is, and game code may have put a player's text in it.
        panic::set_hook(Box::new(|panic| {
            crate::metrics::PANICS.add(1, &[]);
            let trace =
                Some(Backtrace::capture()).filter(|trace| trace.status() == BacktraceStatus::Captured);
            let (at, trace) = (panic.location().map(field::display), trace.map(field::display));
            tracing::error!(at, reason = ?panic.payload_as_str().unwrap_or_default(), trace, "a thread panicked");
        }));
        Ok(Self { traces, metrics, prometheus })
    }

    /// Sends what is still queued.
    pub async fn stop(self) {
        // Not on the runtime's threads, which it would wait for when it ends.
        let (sent, done) = oneshot::channel();
        thread::spawn(move || {
            sent.send((self.traces.map(|traces| traces.shutdown()), self.metrics.shutdown()))
        });
        timeout(FLUSH_LIMIT, done).await.ok();
    }
}

fn export_traces(resource: Resource) -> Result<SdkTracerProvider, ExporterBuildError> {
    global::set_text_map_propagator(TraceContextPropagator::new());
    let mut builder = SdkTracerProvider::builder().with_resource(resource);
    if !is_set("OTEL_TRACES_SAMPLER") {
        builder = builder.with_sampler(Sampler::ParentBased(Box::<sampler::Sparing>::default()));
    }
    Ok(builder.with_batch_exporter(exporter!(SpanExporter, "TRACES")?).build())
}
