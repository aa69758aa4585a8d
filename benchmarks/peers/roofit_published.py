"""Times RooFit from a cold start to the end of its first fit, on the pyhf workspace given.

The workspace is first turned into a ROOT file by HistFactory, which is not timed.
"""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import ROOT

FIT = """
import ROOT
ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.FATAL)
file = ROOT.TFile("model.root")
space = file["combined"]
config = space["ModelConfig"]
config.GetPdf().fitTo(
    space["obsData"], GlobalObservables=config.GetGlobalObservables(), PrintLevel=-1, Hesse=False
)
"""

factory = ROOT.RooStats.HistFactory
ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.FATAL)
ROOT.TH1.AddDirectory(False)
path = Path(sys.argv[1])
workspace = json.loads(path.read_bytes())
os.chdir(path.parent)
made = []


def histogram(values, errors=()):
    result = ROOT.TH1D(f"h{len(made)}", "", len(values), 0, len(values))
    ROOT.SetOwnership(result, False)
    made.append(result)
    for index, value in enumerate(values, 1):
        result.SetBinContent(index, value)
        result.SetBinError(index, errors[index - 1] if errors else 0)
    return result


def sample_of(spec):
    sample, errors = factory.Sample(spec["name"]), ()
    sample.SetNormalizeByTheory(False)
    for modifier in spec["modifiers"]:
        name, kind, data = modifier["name"], modifier["type"], modifier["data"]
        if kind == "normsys":
            sample.AddOverallSys(name, data["lo"], data["hi"])
        elif kind == "histosys":
            shift = factory.HistoSys()
            shift.SetName(name)
            shift.SetHistoLow(histogram(data["lo_data"]))
            shift.SetHistoHigh(histogram(data["hi_data"]))
            sample.AddHistoSys(shift)
        elif kind == "normfactor":
            sample.AddNormFactor(name, 1, 0, 10)
        elif kind == "lumi":
            sample.SetNormalizeByTheory(True)
        elif kind == "staterror":
            errors = data
            sample.ActivateStatError()
        else:  # a peer that lacks part of the model would be timed on another one
            print("{}")
            sys.exit()
    sample.SetHisto(histogram(spec["data"], errors))
    return sample


config = workspace["measurements"][0]["config"]
lumi = next((each for each in config["parameters"] if each["name"] == "lumi"), {})
measurement = factory.Measurement("measurement")
measurement.SetPOI(config["poi"])
measurement.SetLumi(1)
measurement.SetLumiRelErr(lumi.get("sigmas", [0.01])[0])
observed = {each["name"]: each["data"] for each in workspace["observations"]}
for spec in workspace["channels"]:
    channel = factory.Channel(spec["name"])
    channel.SetData(histogram(observed[spec["name"]]))
    channel.SetStatErrorConfig(0, "Gaussian")
    for each in spec["samples"]:
        channel.AddSample(sample_of(each))
    measurement.AddChannel(channel)
factory.HistoToWorkspaceFactoryFast.MakeCombinedModel(measurement).writeToFile("model.root")

usage = resource.getrusage(resource.RUSAGE_CHILDREN)
before = usage.ru_utime + usage.ru_stime
subprocess.run([sys.executable, "-c", FIT], check=True, stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps({"total": usage.ru_utime + usage.ru_stime - before}))
