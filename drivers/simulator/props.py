"""Things to put in a tank."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from pellucid.drivers.simulator.canvas import Scene, Spot, dome, shaded
from pellucid.processing.arrays import Array, Linear
from pellucid.processing.display import LIGHT_OF_BYTE

FISH_KINDS = ("butterfly", "tang", "clown")

_INK, _PAPER = (38, 38, 42), (236, 234, 226)
_SWATCHES = (
    (205, 40, 48),
    (240, 140, 30),
    (240, 212, 40),
    (56, 160, 72),
    (20, 160, 190),
    (44, 72, 180),
    (190, 70, 160),
    (128, 128, 128),
)


def write(
    image: Array, text: str, x: float, y: float, width: float, color: tuple[int, ...]
) -> None:
    """Letter an 8-bit image, `width` pixels wide and centred on (x, y)."""
    font = cv2.FONT_HERSHEY_DUPLEX
    scale = width / cv2.getTextSize(text, font, 1, 2)[0][0]
    thickness = max(1, round(2 * scale))
    (wide, tall), _ = cv2.getTextSize(text, font, scale, thickness)
    origin = round(x - wide / 2), round(y + tall / 2)
    cv2.putText(image, text, origin, font, scale, color, thickness, cv2.LINE_AA)


def wrap(image: Array, spot: Spot) -> Array:
    """An image laid on a spot, whose unit square it fills."""
    height, width = image.shape[:2]
    if not spot.u.size:
        return np.zeros(spot.u.shape + image.shape[2:], image.dtype)
    x, y = (spot.u + 1) * (width / 2) - 0.5, (spot.v + 1) * (height / 2) - 0.5
    return cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def draw_shadow(scene: Scene, x: float, y: float, radii: tuple[float, float]) -> None:
    spot = scene.spot(x, y, radii)
    darkness = np.clip(1.6 * (1 - spot.u**2 - spot.v**2), 0, 0.9)
    scene.paint(spot.window, darkness, 0.0)


def draw_stone(
    scene: Scene,
    random: np.random.Generator,
    x: float,
    y: float,
    radii: tuple[float, float],
    color: ArrayLike,
    depth_cm: float,
    grain: Linear,
) -> None:
    draw_shadow(scene, x + 0.2 * radii[0], y + 0.65 * radii[1], (1.15 * radii[0], 0.6 * radii[1]))
    spot = scene.spot(x, y, radii, random.uniform(-0.4, 0.4))
    bearing = np.arctan2(spot.v, spot.u) + random.uniform(0, 7)
    distance = np.hypot(spot.u, spot.v) * (
        1.1 + 0.06 * np.sin(3 * bearing) + 0.03 * np.sin(5 * bearing + 1)
    )
    shade = dome(spot.u, spot.v, distance) * (1 + 0.25 * grain[spot.window])
    scene.paint(spot.window, spot.inside(distance), shaded(color, shade), depth_cm, (0.03, 0.0))


def draw_card(
    scene: Scene, x: float, y: float, radius: float, turn: float, depth_cm: float
) -> None:
    """A test card: a name, a chequerboard, a Siemens star and colour swatches."""
    face = np.full((400, 560, 3), _PAPER, np.uint8)
    face[:92] = 16, 52, 104
    write(face, "PELLUCID", 280, 42, 360, _PAPER)
    rows, columns = np.ogrid[:192, :288]
    face[110:302, 20:308][(rows // 32 + columns // 32) % 2 == 0] = _INK
    dy, dx = np.ogrid[-96:96, -96:96]
    radial = np.hypot(dx, dy)
    spokes = np.clip(0.5 + np.sin(18 * np.arctan2(dy, dx)) * radial / 18, 0, 1)
    spokes *= np.clip(95 - radial, 0, 1)
    face[110:302, 338:530] = np.add(_PAPER, spokes[..., None] * np.subtract(_INK, _PAPER))
    for index, color in enumerate(_SWATCHES):
        face[320:384, 20 + 66 * index : 78 + 66 * index] = color
    radii = radius, radius * 400 / 560
    if radius < 250:
        size = [max(2, round(2 * side)) for side in radii]
        face = np.asarray(cv2.resize(face, size, interpolation=cv2.INTER_AREA))
    draw_shadow(scene, x + 0.05 * radius, y + radii[1], (1.2 * radius, 0.13 * radius))
    spot = scene.spot(x, y, radii, turn)
    albedo = cv2.LUT(wrap(face, spot), LIGHT_OF_BYTE)
    cover = spot.inside(np.maximum(np.abs(spot.u), np.abs(spot.v)))
    scene.paint(spot.window, cover, albedo, depth_cm + 0.4 * spot.u, (0.03, 0.0))


def draw_coin(scene: Scene, x: float, y: float, radius: float, depth_cm: float) -> None:
    """Metal keeps the lamp's polarization, which is what misleads a per-pixel method."""
    die = np.zeros((200, 200), np.uint8)
    cv2.circle(die, (100, 100), 94, (255,), 9, cv2.LINE_AA)
    for bearing in np.linspace(0, 2 * np.pi, 28, endpoint=False):
        bead = round(100 + 76 * np.cos(bearing)), round(100 + 76 * np.sin(bearing))
        cv2.circle(die, bead, 4, (255,), -1, cv2.LINE_AA)
    write(die, "50", 100, 94, 98, (255,))
    draw_shadow(scene, x + 0.2 * radius, y + 0.9 * radius, (1.2 * radius, 0.3 * radius))
    spot = scene.spot(x, y, (radius, radius), 0.2)
    relief = cv2.GaussianBlur(die.astype(np.float32) / 255, (0, 0), 1.3)
    lit = 0.5 + 0.25 * relief + 0.75 * (relief - np.roll(relief, (2, 2), (0, 1)))
    shade = np.maximum(wrap(lit, spot) * (1 + 0.25 * np.sin(2.5 * (spot.u + spot.v) + 2.5)), 0.03)
    cover = spot.inside(np.hypot(spot.u, spot.v))
    scene.paint(spot.window, cover, shaded((1.0, 0.7, 0.22), shade), depth_cm, (0.25, 0.05))


def draw_starfish(
    scene: Scene, x: float, y: float, radius: float, depth_cm: float, grain: Linear
) -> None:
    for shadow in (True, False):
        spot = scene.spot(x, y + shadow * 0.05 * radius, (radius, 0.68 * radius), -0.1)
        radial = np.hypot(spot.u, spot.v)
        off_arm = (np.arctan2(spot.v, spot.u) + 0.35 * radial + 0.8) % (0.4 * np.pi) - 0.2 * np.pi
        along, across = radial * np.cos(off_arm), radial * np.abs(np.sin(off_arm))
        distance = np.hypot(across * 3.6, 0.12) * 0.95 + 0.85 * along
        if shadow:
            scene.paint(spot.window, np.clip(5 * (1.1 - distance), 0, 0.85), 0.0)
            continue
        shade = dome(0.3 * spot.u, 0.3 * spot.v, distance) * (1.2 + 0.12 * grain[spot.window])
        scene.paint(spot.window, spot.inside(distance), shaded((0.95, 0.2, 0.03), shade), depth_cm)
        knobs = np.clip(8 * (np.cos(52 * along) * np.cos(46 * across) - 0.7), 0, 1)
        scene.paint(spot.window, knobs * spot.inside(distance + 0.12), (0.95, 0.75, 0.45))


def draw_fish(kind: str, length_px: int) -> tuple[Linear, Linear]:
    """The albedo, multiplied by the cover, and the cover of a fish that faces right."""
    sprite = Scene.empty((round(0.62 * length_px), length_px))
    spot = sprite.spot(length_px / 2, 0.31 * length_px, (length_px / 2, length_px / 2))
    u, v = spot.u, spot.v
    cover = np.zeros(sprite.shape, np.float32)
    black, white, yellow = (0.012, 0.012, 0.016), (0.92, 0.92, 0.9), (0.95, 0.68, 0.02)
    skin, fin, girth = {
        "clown": ((0.98, 0.22, 0.015), (0.95, 0.27, 0.02), 0.35),
        "tang": ((0.03, 0.2, 0.95), yellow, 0.39),
        "butterfly": (yellow, (0.9, 0.75, 0.2), 0.44),
    }[kind]

    def oval(x: float, y: float, across: float, down: float) -> Linear:
        return np.hypot((u - x) / across, (v - y) / down)

    def edge(distance: Array, size: float) -> Linear:
        return spot.inside(1 - (1 - distance) * size)

    def lay(part: Linear, color: ArrayLike) -> None:
        sprite.paint(spot.window, part, color)
        np.maximum(cover, part, out=cover)

    rays = 0.72 + 0.16 * np.sin(46 * np.arctan2(v, u + 0.35))
    tail = np.maximum(oval(-0.55, 0, 0.42, 0.42), np.abs(v) / np.maximum(-0.3 - u, 1e-3) / 0.52)
    for outline in (
        tail,
        oval(0.02, -girth + 0.06, 0.46, 0.21),
        oval(-0.1, girth - 0.08, 0.3, 0.2),
    ):
        lay(edge(outline, 0.2), shaded(fin, rays * np.where(outline > 0.9, 0.35, 1)))
    distance = np.hypot((u - 0.16) / 0.8, v / (girth * (1 + 0.16 * u - 0.2 * u * u)))
    body = edge(distance, girth)
    lay(body, skin)
    bow = u + 0.55 * v * v
    if kind == "clown":
        for centre, half in ((0.52, 0.075), (0.03, 0.1), (-0.46, 0.05)):
            lay(body * edge(np.abs(bow - centre) / (half + 0.028), half), black)
            lay(body * edge(np.abs(bow - centre) / half, half), white)
    elif kind == "tang":
        patch = edge(oval(0.02, -0.12, 0.58, 0.17), 0.17) - edge(oval(0.06, -0.1, 0.26, 0.075), 0.1)
        lay(body * patch, black)
    else:
        lay(body * np.clip(4 * np.sin(34 * (u + 0.5 * v)) - 2.2, 0, 1) * (u < 0.45), (0.3, 0.1, 0))
        lay(body * edge(np.abs(bow - 0.54) / 0.06, 0.06), white)
        lay(body * edge(np.abs(bow - 0.69) / 0.08, 0.08), black)
    scales = 1 + 0.07 * np.sin(70 * (u + v)) * np.sin(70 * (u - v))
    shade = (0.25 + 0.85 * dome(0.2 * u, 0.6 * v / girth, distance)) * scales
    sprite.albedo[:] *= (1 + body * (shade - 1))[..., None]
    lay(0.85 * edge(oval(0.27, 0.13, 0.15, 0.08), 0.08), shaded(fin, rays))
    for x, y, size, color in (
        (0.72, -0.07, 0.062, yellow),
        (0.72, -0.07, 0.046, black),
        (0.705, -0.088, 0.014, white),
    ):
        lay(edge(oval(x, y, size, size), size), color)
    return np.clip(sprite.albedo, 0, 1), cover
