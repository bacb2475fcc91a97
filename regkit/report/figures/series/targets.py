"""The error of each target, such as each step ahead."""

from regkit.report.figures import style
from regkit.report.figures.style import Plot
from regkit.report.figures.view import View


def error_by_target(view: View) -> Plot | None:
    if (best := view.best(view.trials)) is None or len(view.summary.targets) < 2:
        return None
    targets, part = list(view.summary.targets), view.ranking
    errors = {p: best[[f"{p}_rmse_{t}" for t in targets]].to_numpy(float) for p in ("train", part)}
    least, most = errors[part].argmin(), errors[part].argmax()
    finding = (
        f"The RMSE runs from {errors[part][least]:.3g} for {style.short(targets[least], 24)}"
        f" to {errors[part][most]:.3g} for {style.short(targets[most], 24)}"
    )
    figure, axes = style.single(finding, view.summary.family, view.label(best.trial))
    line = "-" if "lags" in best and best.lags > 0 else ""
    axes.plot(errors["train"], f"o{line}", color=style.TRAIN, label="training")
    if view.summary.folds:
        axes.plot(errors["val"], f"s{line}", color=style.VAL, label="validation")
    places = range(0, len(targets), -(-len(targets) // 7))
    axes.set_xticks(places, [style.short(targets[p], 64 // len(places)) for p in places])
    axes.set_xlim(-0.5, len(targets) - 0.5)
    style.error_axis(axes, list(errors.values()))
    style.labelled(axes, "target", "RMSE, in each target's units")
    style.legend(figure, axes)
    return figure
