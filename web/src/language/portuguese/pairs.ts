// In Portuguese: Training pairs.

export const pairs = {
  "It now reads as follows. Save again to put your changes over it.":
    "Agora ele está assim. Salve de novo para aplicar suas alterações sobre ele.",
  Tags: "Etiquetas",
  Tag: "Etiqueta",
  "A tag, then Enter": "Uma etiqueta e Enter",
  "Remove {tag}": "Remover {tag}",
  Manual: "Manual",
  "Source search": "Busca de origem",
  Edit: "Editar",
  "Delete this pair?": "Excluir este par?",
  "This can't be undone. The review that made it keeps its history.":
    "Isso não pode ser desfeito. A revisão que o criou mantém seu histórico.",
  Origin: "Origem",
  "A query, a text that answers it, and maybe one that does not.":
    "Uma consulta, um texto que a responde e, talvez, um que não.",
  "Add pair": "Adicionar par",
  "The pair was added.": "O par foi adicionado.",
  "An equal pair was already there.": "Já havia um par igual.",
  "Show all pairs": "Mostrar todos os pares",
  "Search pairs": "Buscar pares",
  "No pair matches these filters.": "Nenhum par corresponde a estes filtros.",
  "No training pairs yet": "Ainda não há pares de treino",
  "Promote a search, save one from the Playground, add a pair or import a file.":
    "Promova uma busca, salve uma do Playground, adicione um par ou importe um arquivo.",
  Import: "Importar",
  "Import pairs": "Importar pares",
  "The file is over 64 MiB. Import it with: rankloop import pairs":
    "O arquivo passa de 64 MiB. Importe-o com: rankloop import pairs",
  File: "Arquivo",
  "CSV or JSON Lines, with the columns anchor, positive and maybe negative.":
    "CSV ou JSON Lines, com as colunas anchor, positive e, se houver, negative.",
  "Tag each pair": "Etiqueta para cada par",
  "Added: {created}. Already there: {reused}. Refused: {refused}.":
    "Adicionados: {created}. Já existentes: {reused}. Recusados: {refused}.",
  "Line {line}": "Linha {line}",
  "and {n} more": "e mais {n}",
  Export: "Exportar",
  "Left out, since their query has no negative: {n}.":
    "Deixados de fora, pois sua consulta não tem negativo: {n}.",
  "Export pairs": "Exportar pares",
  Download: "Baixar",
  Format: "Formato",
  "CSV (spreadsheets)": "CSV (planilhas)",
  Include: "Incluir",
  "sentence-transformers trains on one kind at a time.":
    "O sentence-transformers treina com um tipo de cada vez.",
  "All pairs": "Todos os pares",
  "Only those without a negative": "Só os que não têm negativo",
  "Only those with a negative": "Só os que têm negativo",
  "Exported {n} record.": "{n} registro exportado.",
  "Exported {n} records.": "{n} registros exportados.",
};
