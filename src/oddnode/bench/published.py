"""The figures that the SCALA paper prints."""

from oddnode.detectors import PRESETS


def _by_graph(*values: float) -> dict[str, float]:
    return dict(zip(PRESETS, values, strict=True))


TABLE_1 = {
    "Nodes": _by_graph(2708, 3327, 19717, 16484, 5484),
    "Edges": _by_graph(5429, 4732, 44338, 71980, 8117),
    "Attributes": _by_graph(1433, 3703, 500, 8337, 6775),
    "Anomalies": _by_graph(150, 150, 600, 600, 300),
}
TABLE_2 = {
    "Radar": _by_graph(0.5906, 0.5580, 0.5813, 0.4848, 0.5411),
    "ANOMALOUS": _by_graph(0.6279, 0.4336, 0.4624, 0.4967, 0.4508),
    "DOMINANT": _by_graph(0.8639, 0.9112, 0.7709, 0.8009, 0.6780),
    "CoLA": _by_graph(0.8910, 0.8982, 0.9532, 0.7957, 0.7291),
    "ANEMONE": _by_graph(0.9096, 0.8356, 0.9527, 0.8226, 0.7474),
    "SL-GAD": _by_graph(0.9080, 0.9243, 0.9662, 0.8156, 0.8170),
    "Sub-CR": _by_graph(0.9018, 0.9385, 0.9687, 0.8051, 0.8224),
    "GRADATE": _by_graph(0.9053, 0.8978, 0.9547, 0.8881, 0.7482),
    "NLGAD": _by_graph(0.9173, 0.9446, 0.9538, 0.8977, 0.7762),
    "ARISE": _by_graph(0.9226, 0.8966, 0.9664, 0.9217, 0.8278),
    "SCALA": _by_graph(0.9492, 0.9710, 0.9847, 0.9442, 0.8849),
}
TABLE_3 = {
    "SCALA": TABLE_2["SCALA"],
    "w/o Spar": _by_graph(0.9012, 0.9245, 0.9479, 0.8667, 0.7554),
    "w/o Con": _by_graph(0.9117, 0.9504, 0.9438, 0.9112, 0.8596),
    "w/o spar-view": _by_graph(0.9397, 0.9679, 0.9832, 0.9421, 0.8832),
    "w/o weight": _by_graph(0.9357, 0.9677, 0.9781, 0.9253, 0.8729),
}
