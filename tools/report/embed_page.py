"""Joins the HTML report's page, its scripts and Chart.js into a C++ source file.

Usage: embed_page.py OUTPUT PAGE STYLE CHART_JS CHART_LICENCE SCRIPT...
"""

import sys
from pathlib import Path


def main(output: str, *inputs: str) -> None:
    page, style, chart, licence, *scripts = (Path(name).read_text("utf-8") for name in inputs)
    library = "/*\n" + licence.replace("*/", "* /") + "*/\n" + chart
    start, end = page.split("{{data}}")
    start = start.replace("/* {{style}} */", style)
    end = end.replace("/* {{scripts}} */", "\n".join(scripts)).replace("/* {{chart}} */", library)
    Path(output).write_text(
        "namespace loopswap::report {\n"
        f'extern const char* const pageStart = R"loopswap({start})loopswap";\n'
        f'extern const char* const pageEnd = R"loopswap({end})loopswap";\n'
        "}\n",
        "utf-8",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
