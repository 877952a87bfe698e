/* A Level Zero driver with no hardware behind it, which the real loader loads through ZE_ENABLE_ALT_DRIVERS.
 *
 * $TEST_DRIVER holds words that choose its behaviour, and $TEST_DRIVER_FOLDER is where it keeps `calls` and `pid`.
 * A read takes the file feedN of device N from there. Raw data is text: the number of data sets, the number of
 * reports in each, then the values. With the word `steady`, every read gives one report on each of two tiles.
 */
#include <level_zero/ze_ddi.h>
#include <level_zero/zet_ddi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OK ZE_RESULT_SUCCESS
#define LENGTH(array) (sizeof(array) / sizeof(*(array)))
#define METRIC(name, type, value, unit) {name, ZET_METRIC_TYPE_##type, ZET_VALUE_TYPE_##value, unit}

static const struct metric {
    const char *name;
    zet_metric_type_t type;
    zet_value_type_t value_type;
    const char *unit;
} metrics[] = {
    METRIC("GpuTime", DURATION, UINT64, "ns"),
    METRIC("GpuCoreClocks", EVENT, UINT64, "cycles"),
    METRIC("AvgGpuCoreFrequencyMHz", EVENT, UINT32, "MHz"),
    METRIC("GpuBusy", DURATION, FLOAT32, "percent"),
    METRIC("HitRatio", RATIO, FLOAT64, "ratio"),
    METRIC("BytesRead", THROUGHPUT, UINT64, "bytes"),
    METRIC("BeginTime", TIMESTAMP, UINT64, "ns"),
    METRIC("Awake", RAW, BOOL8, ""),
    METRIC("Overrun", FLAG, BOOL8, ""),
    METRIC("Range", EVENT_WITH_RANGE, UINT32, "events"),
};

/* As on Intel's driver, a name stands for a query's group and for a stream's. */
static const struct group {
    const char *name;
    uint32_t sampling;
} groups[] = {
    {"ComputeBasic", ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_EVENT_BASED},
    {"ComputeBasic", ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_TIME_BASED},
    {"ComputeBasic", ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_EVENT_BASED},
    {"MemoryProfile", ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_TIME_BASED},
    {"QueriesOnly", ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_EVENT_BASED},
};

static struct device { const struct group *active; } devices[2];
static int driver, context;

static int has(const char *word) { return strstr(getenv("TEST_DRIVER"), word) != NULL; }

static const char *path(const char *name) {
    static char joined[4096];
    snprintf(joined, sizeof joined, "%s/%s", getenv("TEST_DRIVER_FOLDER"), name);
    return joined;
}

/* Log a call, and crash or hang in it if the words `crash_in_NAME` or `hang_in_NAME` say so. */
static void enter(const char *name) {
    char word[64];
    FILE *log = fopen(path("calls"), "a");
    fprintf(log, "%s\n", name);
    fclose(log);
    sprintf(word, "crash_in_%s", name);
    if (has(word)) raise(SIGKILL);
    sprintf(word, "hang_in_%s", name);
    while (has(word)) pause();
}

static ze_result_t list(uint32_t *count, void *handles, const void *first, size_t size, uint32_t available) {
    if (*count == 0 || *count > available) *count = available;
    for (uint32_t i = 0; handles && i < *count; i++) ((const void **)handles)[i] = (const char *)first + i * size;
    return OK;
}

static ze_result_t init(ze_init_flags_t flags) {
    FILE *file = fopen(path("pid"), "w");
    fprintf(file, "%d", getpid());
    fclose(file);
    enter("init");
    puts("a driver's own chatter");
    fflush(stdout);
    return getenv("ZET_ENABLE_METRICS") && !has("no_metrics") ? OK : ZE_RESULT_ERROR_UNINITIALIZED;
}

static ze_result_t driver_get(uint32_t *count, ze_driver_handle_t *out) { return list(count, out, &driver, 0, 1); }

static ze_result_t driver_properties(ze_driver_handle_t handle, ze_driver_properties_t *out) {
    out->driverVersion = 1234;
    return OK;
}

static ze_result_t extensions(ze_driver_handle_t handle, uint32_t *count, ze_driver_extension_properties_t *out) {
    const ze_driver_extension_properties_t all[] = {
        {"ZE_extension_other", ZE_MAKE_VERSION(7, 7)},
        {ZET_MULTI_METRICS_EXP_NAME, ZE_CALCULATE_MULTIPLE_METRICS_EXP_VERSION_1_0},
    };
    *count = has("unadvertised") ? 1 : 2;
    if (out) memcpy(out, all, *count * sizeof *all);
    return OK;
}

static ze_result_t device_get(ze_driver_handle_t handle, uint32_t *count, ze_device_handle_t *out) {
    return list(count, out, devices, sizeof *devices, has("two_devices") ? 2 : 1);
}

static ze_result_t device_properties(ze_device_handle_t handle, ze_device_properties_t *out) {
    strcpy(out->name, "Test GPU");
    return OK;
}

static ze_result_t context_create(ze_driver_handle_t handle, const ze_context_desc_t *desc, ze_context_handle_t *out) {
    *out = (void *)&context;
    return desc->stype == ZE_STRUCTURE_TYPE_CONTEXT_DESC ? OK : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

static ze_result_t context_destroy(ze_context_handle_t handle) { return enter("destroy"), OK; }

static ze_result_t group_get(zet_device_handle_t device, uint32_t *count, zet_metric_group_handle_t *out) {
    if (has("first_has_no_groups") && (void *)device == devices) return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    return list(count, out, groups, sizeof *groups, LENGTH(groups));
}

static ze_result_t group_properties(zet_metric_group_handle_t handle, zet_metric_group_properties_t *out) {
    const struct group *group = (void *)handle;
    strcpy(out->name, group->name);
    out->samplingType = group->sampling;
    out->metricCount = LENGTH(metrics);
    return OK;
}

static ze_result_t metric_get(zet_metric_group_handle_t group, uint32_t *count, zet_metric_handle_t *out) {
    return list(count, out, metrics, sizeof *metrics, LENGTH(metrics));
}

static ze_result_t metric_properties(zet_metric_handle_t handle, zet_metric_properties_t *out) {
    const struct metric *metric = (void *)handle;
    strcpy(out->name, metric->name);
    strcpy(out->resultUnits, metric->unit);
    out->metricType = metric->type;
    out->resultType = metric->value_type;
    return OK;
}

static ze_result_t activate(zet_context_handle_t handle, zet_device_handle_t device, uint32_t count,
                            zet_metric_group_handle_t *chosen) {
    enter(count ? "activate" : "deactivate");
    ((struct device *)device)->active = count ? (void *)chosen[0] : NULL;
    return OK;
}

static ze_result_t streamer_open(zet_context_handle_t handle, zet_device_handle_t device,
                                 zet_metric_group_handle_t group, zet_metric_streamer_desc_t *desc,
                                 ze_event_handle_t event, zet_metric_streamer_handle_t *out) {
    const struct group *active = ((struct device *)device)->active;
    enter("open");
    if (has("denied")) return ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS;
    if (active != (void *)group) return ZE_RESULT_NOT_READY;
    if (active->sampling != ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_TIME_BASED) return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    desc->samplingPeriod -= desc->samplingPeriod % 1024;
    *out = (void *)device;
    return OK;
}

static ze_result_t streamer_close(zet_metric_streamer_handle_t handle) { return enter("close"), OK; }

static ze_result_t streamer_read(zet_metric_streamer_handle_t handle, uint32_t most, size_t *size, uint8_t *raw) {
    if (*size == 0) return *size = 1 << 22, OK;
    enter("read");
    if (has("steady")) return *size = sprintf((char *)raw, "2 1 1 9 9 9 25 1 9 9 1 0 0 9 9 9 75 1 9 9 1 0 0") + 1, OK;
    const char *feed = path((void *)handle == devices ? "feed0" : "feed1");
    FILE *file = fopen(feed, "r");
    if (!file) return *size = 0, OK;
    *size = fread(raw, 1, *size - 1, file);
    raw[(*size)++] = 0;
    fclose(file);
    unlink(feed);
    if (!strcmp((char *)raw, "lost")) return ZE_RESULT_ERROR_DEVICE_LOST;
    return strcmp((char *)raw, "dropped") ? OK : ZE_RESULT_WARNING_DROPPED_DATA;
}

static void parse_value(char **at, zet_value_type_t type, zet_typed_value_t *out) {
    memset(out, 0xAB, sizeof *out); /* the bytes of the union that the type doesn't use are not zero */
    switch (out->type = type) {
    case ZET_VALUE_TYPE_UINT32: out->value.ui32 = strtoul(*at, at, 10); break;
    case ZET_VALUE_TYPE_UINT64: out->value.ui64 = strtoull(*at, at, 10); break;
    case ZET_VALUE_TYPE_FLOAT32: out->value.fp32 = strtof(*at, at); break;
    case ZET_VALUE_TYPE_FLOAT64: out->value.fp64 = strtod(*at, at); break;
    default: out->value.b8 = strtoul(*at, at, 10);
    }
    if (type == ZET_VALUE_TYPE_FLOAT64 && has("unknown_type")) out->type = 99;
}

static ze_result_t calculate(size_t size, const uint8_t *raw, uint32_t *sets, uint32_t *total, uint32_t *counts,
                             zet_typed_value_t *values) {
    enter("calculate");
    if (size == 0) return ZE_RESULT_ERROR_INVALID_SIZE;
    char *at = (char *)raw;
    uint32_t found = strtoul(at, &at, 10), written = 0;
    for (uint32_t set = 0; set < found; set++) {
        uint32_t count = strtoul(at, &at, 10) * LENGTH(metrics);
        if (values) counts[set] = count;
        written += count;
    }
    /* Sizing overestimates, so a caller that trusts it reads values that were never written. */
    if (!values) return *sets = found + 1, *total = written + LENGTH(metrics), OK;
    if (*sets < found || *total < written) return ZE_RESULT_ERROR_INVALID_SIZE;
    for (uint32_t i = 0; i < written; i++) parse_value(&at, metrics[i % LENGTH(metrics)].value_type, &values[i]);
    *sets = has("too_many_sets") ? *sets + 1 : found;
    *total = written;
    if (has("wrong_total")) *total += LENGTH(metrics);
    if (has("half_a_report")) counts[0] -= 1, *total -= 1;
    if (has("past_the_end")) counts[0] += 2 * LENGTH(metrics), *total += 2 * LENGTH(metrics);
    return has("drops_when_calculating") ? ZE_RESULT_WARNING_DROPPED_DATA : OK;
}

static ze_result_t calculate_sets(zet_metric_group_handle_t group, zet_metric_group_calculation_type_t type,
                                  size_t size, const uint8_t *raw, uint32_t *sets, uint32_t *total, uint32_t *counts,
                                  zet_typed_value_t *values) {
    if (has("unsupported")) return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
    if (type != ZET_METRIC_GROUP_CALCULATION_TYPE_METRIC_VALUES) return ZE_RESULT_ERROR_INVALID_ARGUMENT;
    return calculate(size, raw, sets, total, counts, values);
}

static ze_result_t calculate_one(zet_metric_group_handle_t group, zet_metric_group_calculation_type_t type,
                                 size_t size, const uint8_t *raw, uint32_t *total, zet_typed_value_t *values) {
    uint32_t sets = 1, count;
    return raw[0] == '1' ? calculate(size, raw, &sets, total, &count, values) : ZE_RESULT_ERROR_INVALID_ARGUMENT;
}

/* The loader wants every other table to exist too: the tests add those, empty. */
#define TABLE(function, type, ...) \
    ze_result_t function(ze_api_version_t version, type *table) { return *table = (type){__VA_ARGS__}, OK; }

TABLE(zeGetGlobalProcAddrTable, ze_global_dditable_t, .pfnInit = init)
TABLE(zeGetDriverProcAddrTable, ze_driver_dditable_t, .pfnGet = driver_get, .pfnGetProperties = driver_properties,
      .pfnGetExtensionProperties = extensions)
TABLE(zeGetDeviceProcAddrTable, ze_device_dditable_t, .pfnGet = device_get, .pfnGetProperties = device_properties)
TABLE(zeGetContextProcAddrTable, ze_context_dditable_t, .pfnCreate = context_create, .pfnDestroy = context_destroy)
TABLE(zetGetContextProcAddrTable, zet_context_dditable_t, .pfnActivateMetricGroups = activate)
TABLE(zetGetMetricProcAddrTable, zet_metric_dditable_t, .pfnGet = metric_get, .pfnGetProperties = metric_properties)
TABLE(zetGetMetricGroupProcAddrTable, zet_metric_group_dditable_t, .pfnGet = group_get,
      .pfnGetProperties = group_properties, .pfnCalculateMetricValues = calculate_one)
TABLE(zetGetMetricGroupExpProcAddrTable, zet_metric_group_exp_dditable_t,
      .pfnCalculateMultipleMetricValuesExp = has("no_entry") ? NULL : calculate_sets)
TABLE(zetGetMetricStreamerProcAddrTable, zet_metric_streamer_dditable_t, .pfnOpen = streamer_open,
      .pfnReadData = streamer_read, .pfnClose = streamer_close)
