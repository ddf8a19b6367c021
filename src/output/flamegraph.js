// Zoom and search for a flame graph. Names only ever pass through textContent.
"use strict";

const part = id => document.getElementById(id);
const area = part("frames").dataset;
const boxes = Array.from(part("frames").children, element => {
	const [title, rect, label] = element.children;
	const name = title.textContent.slice(0, title.textContent.lastIndexOf(" ("));
	const start = Number(element.dataset.start), weight = Number(element.dataset.weight);

	return {element, title, rect, label, name, start, weight, level: Number(element.dataset.level)};
});
const boxAt = event => boxes.find(box => box.element === event.target.parentNode);

function place(box, from, share)
{
	const x = Number(area.left) + from * area.width, width = share * area.width;
	const fits = Math.floor(width / area.character) - 1, characters = Array.from(box.name);

	box.rect.setAttribute("x", x);
	box.rect.setAttribute("width", width);
	box.label.setAttribute("x", x + 3);
	box.label.textContent = fits < 3 ? "" : characters.length <= fits ? box.name : characters.slice(0, fits - 2).join("") + "..";
}

function zoom(chosen)
{
	for (const box of boxes) {
		const overlaps = box.start < chosen.start + chosen.weight && chosen.start < box.start + box.weight;
		const isCaller = overlaps && box.level < chosen.level;

		box.element.classList.toggle("hidden", !overlaps);
		box.element.classList.toggle("caller", isCaller);
		if (isCaller)
			place(box, 0, 1);
		else if (overlaps)
			place(box, (box.start - chosen.start) / chosen.weight, box.weight / chosen.weight);
	}
	part("unzoom").classList.toggle("hidden", chosen === boxes[0]);
}

// A name such as operator[ is no regular expression, and operator() means another text as one.
function matcher(text)
{
	try {
		const pattern = new RegExp(text);

		return name => name.includes(text) || pattern.test(name);
	} catch {
		return name => name.includes(text);
	}
}

// A caller comes before its callees, so a match within a match is not counted twice.
function search(text)
{
	const matches = matcher(text);
	let weight = 0, countedTo = 0;

	for (const box of boxes) {
		const isFound = text !== "" && box.level > 0 && matches(box.name);

		box.element.classList.toggle("found", isFound);
		if (isFound && box.start >= countedTo) {
			weight += box.weight;
			countedTo = box.start + box.weight;
		}
	}
	part("matched").textContent = text && boxes.length ? `Matched: ${(100 * weight / boxes[0].weight).toFixed(1)}%` : "";
}

const ask = () => search(prompt("Search for a name, or a regular expression") ?? "");

part("frames").addEventListener("click", event => zoom(boxAt(event)));
part("frames").addEventListener("mouseover", event => part("details").textContent = boxAt(event).title.textContent);
part("unzoom").addEventListener("click", () => zoom(boxes[0]));
part("search").addEventListener("click", ask);
addEventListener("keydown", event => {
	if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
		event.preventDefault();
		ask();
	} else if (event.key === "Escape" && boxes.length) {
		zoom(boxes[0]);
		search("");
	}
});
search(new URLSearchParams(location.search).get("s") ?? "");

// One deep stack makes the graph tall. The wide boxes are at the bottom, and the buttons follow the view.
for (const text of document.querySelectorAll("svg > text:not(#details)")) {
	document.documentElement.append(text);
	addEventListener("scroll", () => text.setAttribute("transform", `translate(0 ${scrollY})`));
}
addEventListener("load", () => scrollTo(0, document.documentElement.height.baseVal.value));
