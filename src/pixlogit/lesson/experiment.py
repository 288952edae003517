"""Is the centre of an 8 x 8 image brighter than its border?"""

import math

LEARNING_RATE = 0.3
UPDATES = 300

# Eight training images: (contrast, label). 1 means "brighter".
TRAINING = [(-c, 0) for c in (0.65, 0.50, 0.35, 0.20)]
TRAINING += [(c, 1) for c in (0.20, 0.35, 0.50, 0.65)]

# Four images to ask about afterwards: (contrast, shifted).
PROBES = [(0.4, False), (-0.4, False), (0.1, False), (0.4, True)]

CENTRE = [8 * row + col for row in range(2, 6) for col in range(2, 6)]
CORNER = [8 * row + col for row in range(4) for col in range(4)]


def image(c: float, shifted: bool = False) -> list[float]:
    """64 grey values, row by row, from 0 (black) to 1 (white)."""
    square = CORNER if shifted else CENTRE
    bright = 0.5 + c / 2
    dark = 0.5 - c / 2
    return [bright if i in square else dark for i in range(64)]


def feature(pixels: list[float]) -> float:
    centre = sum(pixels[i] for i in CENTRE)
    border = sum(pixels) - centre
    return (centre / 16 - border / 48) / 0.5


def sigmoid(z: float) -> float:
    # Two forms of one function. Neither takes exp of a
    # positive number, so no score can make it overflow.
    if z >= 0:
        return 1 / (1 + math.exp(-z))
    return math.exp(z) / (1 + math.exp(z))


def loss(w: float, b: float) -> float:
    """Mean cross-entropy over the training images."""
    total = 0.0
    for c, y in TRAINING:
        p = sigmoid(w * feature(image(c)) + b)
        p = min(max(p, 1e-12), 1 - 1e-12)  # log(0) is undefined
        total -= y * math.log(p) + (1 - y) * math.log(1 - p)
    return total / len(TRAINING)


def train(updates: int) -> tuple[float, float]:
    """Batch gradient descent: each update looks at every image."""
    examples = [(feature(image(c)), y) for c, y in TRAINING]
    w = b = 0.0
    for _ in range(updates):
        slope_w = slope_b = 0.0
        for x, y in examples:
            error = sigmoid(w * x + b) - y
            slope_w += error * x / len(examples)
            slope_b += error / len(examples)
        w -= LEARNING_RATE * slope_w
        b -= LEARNING_RATE * slope_b
    return w, b


def decision(p: float, threshold: float = 0.5) -> str:
    # Rounding error must not settle a dead heat.
    if abs(p - threshold) < 1e-9:
        return "tie"
    return "yes" if p > threshold else "no"


def main() -> None:
    w, b = train(UPDATES)
    print(f"w = {w:z.6f}")
    print(f"b = {b:z.6f}")
    print(f"loss before = {loss(0, 0):.6f}")
    print(f"loss after  = {loss(w, b):.6f}")
    print()
    for c, shifted in PROBES:
        p = sigmoid(w * feature(image(c, shifted)) + b)
        place = "shifted" if shifted else "centred"
        print(f"c = {c:+} {place}  p = {p:.6f}  {decision(p)}")


if __name__ == "__main__":
    main()
