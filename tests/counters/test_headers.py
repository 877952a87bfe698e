"""The ctypes declarations agree with the real headers."""

import ctypes
import re

from axsweep.probes.level_zero import loader
from tests.counters.fake_gpu import HEADERS, gcc

STRUCTURES = {
    loader.ExtensionProperties: "ze_driver_extension_properties_t",
    loader.DriverProperties: "ze_driver_properties_t",
    loader.DeviceProperties: "ze_device_properties_t",
    loader.ContextDescription: "ze_context_desc_t",
    loader.GroupProperties: "zet_metric_group_properties_t",
    loader.MetricProperties: "zet_metric_properties_t",
    loader.StreamerDescription: "zet_metric_streamer_desc_t",
    loader.TypedValue: "zet_typed_value_t",
}
ENUMS = {loader.Result: "ZE_RESULT_", loader.MetricType: "ZET_METRIC_TYPE_", loader.ValueType: "ZET_VALUE_TYPE_"}


def assert_in_c(folder, facts):
    checks = "".join(f'_Static_assert({expression} == {value}, "");\n' for expression, value in facts.items())
    (folder / "check.c").write_text(f"#include <level_zero/zet_api.h>\n{checks}")
    gcc("-fsyntax-only", folder / "check.c")


def test_structures_have_the_headers_layout_and_type_tags(tmp_path):
    facts = {}
    for structure, name in STRUCTURES.items():
        facts[f"sizeof({name})"] = ctypes.sizeof(structure)
        for field, kind in structure._fields_:
            facts[f"offsetof({name}, {field})"] = getattr(structure, field).offset
            facts[f"sizeof((({name} *)0)->{field})"] = ctypes.sizeof(kind)
        if issubclass(structure, loader.Tagged):
            facts[name.removesuffix("_t").replace("_", "_STRUCTURE_TYPE_", 1).upper()] = structure().stype
    assert_in_c(tmp_path, facts)


def test_constants_have_the_headers_values(tmp_path):
    facts = {prefix + member.name: member.value for enum, prefix in ENUMS.items() for member in enum}
    facts["ZET_METRIC_GROUP_SAMPLING_TYPE_FLAG_TIME_BASED"] = loader.SAMPLING_TIME_BASED
    facts["ZET_METRIC_GROUP_CALCULATION_TYPE_METRIC_VALUES"] = loader.CALCULATE_VALUES
    assert_in_c(tmp_path, facts)


def test_functions_take_the_headers_arguments(tmp_path):
    declared = re.sub("///.*", "", "".join(header.read_text() for header in HEADERS.glob("*_api.h")))
    facts = {}
    for name, kinds in loader.ARGUMENTS.items():
        for declaration in re.findall(rf"^{name}\((.*?)\);", declared, re.MULTILINE | re.DOTALL):
            for index, (parameter, kind) in enumerate(zip(declaration.split(","), kinds, strict=True)):
                facts[f"/* {name} {index} */ sizeof({' '.join(parameter.split()[:-1])})"] = ctypes.sizeof(kind)
    assert_in_c(tmp_path, facts)
    assert len(facts) == sum(map(len, loader.ARGUMENTS.values()))
