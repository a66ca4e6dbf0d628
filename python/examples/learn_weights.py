"""Learns a controller's cost weights from its forces, by gradient descent through the QP.

An expert brings carts to rest with a limited force. The learner knows the cart and the limit, and fits the
weights on position and speed so that its own optimal forces match the expert's. Needs PyTorch and Matplotlib.
"""

import argparse

import torch
from matplotlib.figure import Figure

import residua.torch

STEP, STEPS, MAX_FORCE = 0.1, 30, 2.0
A = torch.tensor([[1, STEP], [0, 1]], dtype=torch.float64)
B = torch.tensor([[STEP**2 / 2], [STEP]], dtype=torch.float64)
STARTS = torch.tensor([[-2, 0], [1, 1], [-0.5, -1.5], [0.5, -1]], dtype=torch.float64)  # Position and speed.
EXPERT = torch.tensor([12, 4], dtype=torch.float64)
FIRST_GUESS = torch.tensor([1, 0.3], dtype=torch.float64)


def forces(weights: torch.Tensor) -> torch.Tensor:
    """(carts, steps). The weight on force is 1, as only the ratios matter."""
    result = residua.torch.solve_control(
        A=A, B=B, Q=weights.diag(), R=[[1]], x0=STARTS, u_min=-MAX_FORCE, u_max=MAX_FORCE, steps=STEPS
    )
    return result.u[..., 0]


def learn(shown: torch.Tensor) -> tuple[torch.Tensor, list[float]]:
    """The weights and the loss at each step."""
    logarithms = FIRST_GUESS.log().requires_grad_()  # They keep the weights positive.
    optimiser = torch.optim.SGD([logarithms], lr=1.5, momentum=0.8)
    weights, losses = [], []
    for _ in range(120):
        optimiser.zero_grad()
        loss = (forces(logarithms.exp()) - shown).square().mean()
        loss.backward()
        weights.append(logarithms.detach().exp())
        losses.append(loss.item())
        optimiser.step()
    return torch.stack(weights), losses


def plot(shown: torch.Tensor, weights: torch.Tensor, losses: list[float]) -> Figure:
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    of_loss, of_weights, of_forces = figure.subplots(1, 3)
    of_loss.semilogy(losses, color="black")
    of_loss.set(title="Loss", xlabel="Gradient step", ylabel="Mean squared error in force (N²)")

    for i, name in enumerate(["Position", "Speed"]):
        of_weights.semilogy(weights[:, i], color=f"C{i}", label=name)
        of_weights.axhline(EXPERT[i].item(), color=f"C{i}", linestyle=":")
    of_weights.set(title="Weights (the expert's are dotted)", xlabel="Gradient step", ylabel="Weight")
    of_weights.legend()

    times = STEP * torch.arange(STEPS)
    of_forces.plot(times, forces(weights[0])[0], color="grey", linestyle="--", label="First guess")
    of_forces.plot(times, forces(weights[-1])[0], color="C2", label="Learned")
    of_forces.plot(times, shown[0], "k.", label="Expert")
    of_forces.set(title=f"The first cart, limited to {MAX_FORCE:g} N", xlabel="Time (s)", ylabel="Force (N)")
    of_forces.legend()
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plot", help="the picture to write, such as weights.png")
    path = parser.parse_args().plot
    shown = forces(EXPERT)
    weights, losses = learn(shown)
    plot(shown, weights, losses).savefig(path)
    position, speed = weights[-1].tolist()
    print(f"learned {position:.2f} on position and {speed:.2f} on speed")


if __name__ == "__main__":
    main()
